//go:build agents

package preset_test

import (
	"bytes"
	"image"
	"image/png"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"fanout/agents/driver"
	"fanout/agents/driver/drivertest"
	"fanout/fixtures/mockmodel"
)

// says has the model answer a message with reply, and checks that the turn holds just that.
func (b *bench) says(w *drivertest.Watched, message, reply string) {
	b.Helper()
	b.model.Then(mockmodel.Say(reply))
	w.Seen = nil
	w.Tell(message)
	drivertest.Await[driver.Accepted](w)
	drivertest.Want(w, driver.Said{Text: reply})
	drivertest.Want(w, driver.TurnEnded{})
	var total driver.Spent
	for _, s := range drivertest.All[driver.Spent](w) {
		total = driver.Spent{InputTokens: total.InputTokens + s.InputTokens, OutputTokens: total.OutputTokens + s.OutputTokens, TotalUSD: s.TotalUSD}
	}
	if total.InputTokens != mockmodel.InputTokens || total.OutputTokens != mockmodel.OutputTokens || (total.TotalUSD > 0) != b.Cost {
		b.Errorf("one answer cost %+v", total)
	}
}

func TestMessagesArriveWhole(t *testing.T) {
	forEachAgent(t, func(b *bench) {
		var picture bytes.Buffer
		b.check(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 16, 16))))
		b.launch.Attach = []string{filepath.Join(b.root, "spec.txt"), filepath.Join(b.root, "sketch.png")}
		b.write(b.launch.Attach[0], "the attached words")
		b.write(b.launch.Attach[1], picture.String())
		b.launch.Model = map[string]string{
			"claude": "claude-opus-4-6", "codex": "gpt-5.4", "gemini": "gemini-3.8-flash", "opencode": "mock/other", "copilot": "gpt-5.4",
		}[b.Program]
		if b.Effort {
			b.launch.Effort = "low"
		}
		settings := b.shell(b.home, listSettings)
		w := b.start()

		prompt := marker + strings.Repeat("\n\"quoted\" 'too' $HOME `id` \\ <é> 日本語", 4800)
		b.says(w, prompt, "Read it.")
		r := b.saw(prompt)
		want := []string{"the attached words", "iVBORw0KGgo", filepath.Base(b.launch.Model)}
		if b.Effort {
			want = append(want, `ffort":"low"`)
		}
		for _, text := range want {
			if !strings.Contains(r.Path+r.Body, text) {
				b.Errorf("the request lacks %s", text)
			}
		}
		for _, message := range []string{"/compact is not a command here", "/help is none either"} {
			b.says(w, message, "Understood.")
			b.saw(message)
		}
		if after := b.shell(b.home, listSettings) + b.changes(); after != settings {
			b.Errorf("the user's settings or the worktree changed:\n%s", after)
		}
	})
}

func TestInterruptAndResume(t *testing.T) {
	forEachAgent(t, func(b *bench) {
		w := b.start()
		b.launch.Session = drivertest.Await[driver.Opened](w).Session
		b.says(w, marker, "The password is heron.")

		b.model.Then(mockmodel.Hang())
		w.Tell("Think hard.")
		b.check(b.model.AwaitHeld(b.deadline()))
		w.Stop()
		drivertest.Want(w, driver.TurnEnded{})
		b.model.Release()

		b.model.Then(mockmodel.Shell("touch never.txt"))
		w.Tell("Touch it.")
		b.held(w, driver.Execute, "touch never.txt")
		w.Stop()
		drivertest.Want(w, driver.TurnEnded{})
		w.Close()
		if exited := drivertest.Await[driver.Exited](w); exited.Err != nil {
			b.Fatal(exited.Err)
		}

		w = b.start()
		drivertest.Want(w, driver.Opened{Session: b.launch.Session})
		b.says(w, "What was it?", "Heron.")
		if !strings.Contains(b.saw("What was it?").Text, "The password is heron.") {
			b.Error("the resumed conversation has no history")
		}
		b.model.Then(mockmodel.Write("resumed.txt", "x\n"), mockmodel.Tool("done", map[string]any{"summary": "again"}))
		w.Tell("Finish.")
		w.Settle(b.held(w, driver.Edit, b.inWorktree("resumed.txt")), true, "")
		drivertest.Want(w, driver.TurnEnded{})
		b.saw("recorded again")
		if changes := b.changes(); changes != "?? resumed.txt\n" {
			b.Errorf("the worktree has:\n%s", changes)
		}
	})
}

func TestResumingAnUnknownConversationFails(t *testing.T) {
	forEachAgent(t, func(b *bench) {
		b.launch.Session = "0b5a8c1e-7d2f-4c3a-9e6b-1f2a3b4c5d6e"
		w := b.start()
		w.Tell(marker)
		if exited := drivertest.Await[driver.Exited](w); exited.Err == nil || len(w.Seen) != 1 {
			b.Errorf("got %+v, want only an exit with an error", w.Seen)
		}
	})
}

func TestRefusalsAreReportedAndOutlived(t *testing.T) {
	forEachAgent(t, func(b *bench) {
		w := b.start()
		b.says(w, marker, "Ready.")
		refused := func(step mockmodel.Step, signIn bool) driver.Limited {
			b.Helper()
			b.model.Then(step)
			began := time.Now()
			w.Tell("Go on.")
			limit := drivertest.Await[driver.Limited](w)
			if took := time.Since(began); (limit.Kind == driver.SignIn) != signIn || limit.Message == "" || took > 45*time.Second {
				b.Errorf("got %+v after %s, want SignIn %t at once", limit, took, signIn)
			}
			if drivertest.Await[driver.TurnEnded](w).Err == nil {
				b.Error("the refused turn did not fail")
			}
			b.model.Release()
			b.says(w, "Try again.", "Back.")
			return limit
		}
		refused(mockmodel.RateLimit(), false)
		refused(mockmodel.BadKey(), true)
		resets := time.Now().Add(time.Hour).Truncate(time.Second)
		limit := refused(mockmodel.UsageLimit(resets), false)
		if (b.is("claude") || b.is("codex")) && !limit.Resets.Equal(resets) {
			b.Errorf("the limit resets at %s, want %s", limit.Resets, resets)
		}
	})
}
