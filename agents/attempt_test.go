package agents_test

import (
	"os"
	"testing"

	"fanout/agents"
	"fanout/agents/quest"
	"fanout/fixtures/gittest"
	"fanout/internal/layout"
	"fanout/internal/wire"
	"fanout/refs"
)

func TestMain(m *testing.M) { gittest.Main(m) }

var task = refs.Key{Run: "run", ID: "a"}

func TestTellFallsBackToTheLogAndRingsTheEngine(t *testing.T) {
	for name, supervisor := range map[string]func(*wire.Conn, layout.Home, quest.Line){
		"older": func(conn *wire.Conn, _ layout.Home, _ quest.Line) {
			_ = conn.Send(agents.Reply{Error: `unknown request "report"`})
		},
		"killed after writing": func(_ *wire.Conn, home layout.Home, line quest.Line) {
			gittest.Check(quest.AppendOnce(home.Quest(), line))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := gittest.New(t)
			sockets := agents.Sockets{Handle: func(conn *wire.Conn) {
				var request agents.Request
				gittest.Check(conn.Receive(&request))
				supervisor(conn, r.Home, request.Line)
			}}
			gittest.Check(sockets.Ensure(agents.Attempt{Home: r.Home, Key: task}))
			defer sockets.Close()
			engine := gittest.Must(wire.Listen(agents.EngineSocket(r.Home)))
			defer engine.Close()
			bells := make(chan agents.Bell)
			go wire.Serve(engine, func(conn *wire.Conn) {
				var bell agents.Bell
				gittest.Check(conn.Receive(&bell))
				bells <- bell
			})

			gittest.Check(agents.Tell(agents.Identity{Key: task, Home: r.Home, Quest: r.Home.Quest()}, quest.Ask(task.ID, "which?")))
			r.Want("grep -c which .crystl/quest/messages.jsonl", "1")
			if bell := <-bells; *bell.Task != task {
				t.Errorf("the engine was rung for %v", bell.Task)
			}
		})
	}
}

func TestOrderFollowsAMoveButOwnsNoProcessOfACopy(t *testing.T) {
	r := gittest.New(t)
	first := agents.Order{Attempt: agents.Attempt{Home: r.Home, Key: task, Number: 1}, Gem: r.Home}
	gittest.Check(first.Write())
	at := func(name string) agents.Order {
		home := layout.Home{GitDir: r.Outside + "/" + name + "/.git", Root: r.Outside + "/" + name}
		order, _ := agents.Attempt{Home: home, Key: task, Number: 1}.Order()
		if order.Home != home || order.Gem != home {
			t.Errorf("the order in %s names %v and %v", name, order.Home, order.Gem)
		}
		return order
	}
	r.Sh("cp -R . ../copy")
	if at("copy").Owner() == first.Owner() {
		t.Error("the copy would end the original's worker")
	}
	gittest.Check(os.Rename(r.Home.Root, r.Outside+"/moved"))
	if at("moved").Owner() != first.Owner() {
		t.Error("the moved repository cannot end its own worker")
	}
}
