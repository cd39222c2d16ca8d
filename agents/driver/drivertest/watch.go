// Package drivertest helps to test drivers: it follows their events,
// and offers a stand-in process whose part the test plays.
package drivertest

import (
	"fmt"
	"reflect"
	"testing"
	"time"

	"fanout/agents/driver"
)

// Timeout bounds every wait. It is long enough for a real agent on a busy machine.
const Timeout = 90 * time.Second

// Watched is a driver whose failures fail the test.
type Watched struct {
	driver.Driver
	// Seen holds every event so far.
	Seen []driver.Event
	t    *testing.T
}

// Watch starts a driver, and logs its events if the test fails.
func Watch(t *testing.T, start func(driver.Launch) (driver.Driver, error), l driver.Launch) *Watched {
	t.Helper()
	d, err := start(l)
	if err != nil {
		t.Fatal(err)
	}
	w := &Watched{Driver: d, t: t}
	t.Cleanup(func() {
		d.Close()
		if t.Failed() {
			for _, e := range w.Seen {
				t.Logf("%T %.400s", e, fmt.Sprintf("%+v", e))
			}
		}
	})
	return w
}

// Tell sends a message.
func (w *Watched) Tell(text string) { w.t.Helper(); w.must(w.Send(text)) }

// Stop interrupts the turn.
func (w *Watched) Stop() { w.t.Helper(); w.must(w.Interrupt()) }

// Settle answers an approval or a question.
func (w *Watched) Settle(id string, allow bool, text string) {
	w.t.Helper()
	w.must(w.Answer(id, driver.Answer{Allow: allow, Text: text}))
}

func (w *Watched) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// Next returns the next event.
func (w *Watched) Next() driver.Event {
	w.t.Helper()
	select {
	case e, open := <-w.Events():
		if !open {
			w.t.Fatal("the driver has no more events")
		}
		w.Seen = append(w.Seen, e)
		return e
	case <-time.After(Timeout):
		w.t.Fatal("no event came")
		return nil
	}
}

// Await returns the next E. Any event on the way that a supervisor would have to act on fails the test.
func Await[E driver.Event](w *Watched) E {
	w.t.Helper()
	for {
		switch e := w.Next().(type) {
		case E:
			return e
		case driver.Approval, driver.Unasked, driver.Question, driver.Limited, driver.TurnEnded, driver.Exited:
			w.t.Fatalf("got %T %+v while waiting for %s", e, e, reflect.TypeFor[E]())
		}
	}
}

// Want awaits the next event of want's type, which must equal it.
func Want[E driver.Event](w *Watched, want E) {
	w.t.Helper()
	if got := Await[E](w); !reflect.DeepEqual(got, want) {
		w.t.Fatalf("got %T %.400s, want %.400s", got, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

// WantCall awaits an approval, which must be for want, and returns its id.
func (w *Watched) WantCall(want driver.Call) string {
	w.t.Helper()
	got := Await[driver.Approval](w)
	if !reflect.DeepEqual(got.Call, want) {
		w.t.Fatalf("asked to approve %+v, want %+v", got.Call, want)
	}
	return got.ID
}

// All returns the events of one type that have been seen.
func All[E driver.Event](w *Watched) []E {
	var events []E
	for _, seen := range w.Seen {
		if e, ok := seen.(E); ok {
			events = append(events, e)
		}
	}
	return events
}
