package quest_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"fanout/agents/quest"
	"fanout/internal/disk"
	"fanout/internal/layout"
)

// chat is a log in which the task "flood" says too much.
type chat struct {
	*testing.T
	quest.Log
	public, mirror string
}

func newChat(t *testing.T) chat {
	t.Parallel()
	root := t.TempDir()
	home := layout.Home{Root: root, GitDir: filepath.Join(root, ".git")}
	c := chat{t, quest.Log{Home: home}, home.Quest(), home.State("quest.jsonl")}
	c.check(c.Create())
	return c
}

func (c chat) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c chat) say(sender, target, text string) {
	c.check(quest.Append(c.public, quest.NewLine(sender, target, text)))
}

func (c chat) write(raw string) {
	file, err := os.OpenFile(c.public, os.O_WRONLY|os.O_APPEND, 0)
	c.check(err)
	defer file.Close()
	_, err = file.WriteString(raw)
	c.check(err)
}

func (c chat) contents(path string) []byte {
	data, err := os.ReadFile(path)
	c.check(err)
	return data
}

// flood is 5 MB of one line.
func flood(text string) string {
	line := fmt.Sprintf(`{"sender":"flood","target":"seat","text":"%s %01000d"}`+"\n", text, 0)
	return strings.Repeat(line, 5e6/len(line))
}

// reads checks what the others have said since an offset, and that the log is small afterwards.
func (c chat) reads(from int64, want ...string) int64 {
	c.Helper()
	var got []string
	last := from
	end, err := c.Read(from, func(line quest.Line) {
		if line.End < last {
			c.Errorf("a line ends at %d, after one that ends at %d", line.End, last)
		}
		if last = line.End; line.Sender != "flood" {
			got = append(got, line.Text)
		}
	})
	if c.check(err); !slices.Equal(got, want) {
		c.Fatalf("read %.40q, want %.40q", got, want)
	}
	if size := disk.Size(c.Home.Root); size > 9e6 {
		c.Fatalf("the log takes %d bytes", size)
	}
	return end
}

func TestUnreadLinesSurviveFloods(t *testing.T) {
	c := newChat(t)
	c.write(`{"sender":"a","text":"DONE: read before its line break"}`)
	early := c.reads(0, "DONE: read before its line break")
	long := "DONE: " + strings.Repeat("x", quest.MaxText-10)
	c.say("b", "", long)
	c.say("c", "", "Q: which?")
	c.say("d", "seat", "hello")
	late := early
	for i, noise := range []string{flood("chatter"), flood("DONE:"), flood("Q:"), strings.Repeat("\x00", 5e6)} {
		before := int64(len(c.contents(c.public)))
		c.write(noise)
		end, err := c.End()
		if c.check(err); i > 0 && end < late+4e6 || int64(len(c.contents(c.public))) > before+2<<20 {
			t.Fatalf("after flood %d the offset went from %d to %d, or nothing was dropped", i, late, end)
		}
		late = end
	}
	c.say("e", "", "DONE: last")
	c.reads(early, long, "Q: which?", "hello", "DONE: last")
	c.reads(c.reads(late, "DONE: last"))
}

func TestManySendersAreCapped(t *testing.T) {
	c := newChat(t)
	var lines strings.Builder
	for i := range 12000 {
		fmt.Fprintf(&lines, `{"sender":"t%d","text":"DONE: %01000d"}`+"\n", i, 0)
	}
	c.write(lines.String())
	end, err := c.End()
	if c.check(err); end != int64(lines.Len()) {
		t.Errorf("the log ends at %d, want %d", end, lines.Len())
	}
	c.reads(end)
}

func TestMirrorWithNoHeaderOpens(t *testing.T) {
	c := newChat(t)
	read := `{"sender":"a","text":"DONE: read"}` + "\n"
	whole := read + `{"sender":"b","text":"DONE: unread"}` + "\n" + flood("chatter") + flood("more")
	c.write(whole)
	c.check(disk.Write(c.mirror, []byte(whole)))
	if end := c.reads(int64(len(read)), "DONE: unread"); end != int64(len(whole)) {
		t.Errorf("the log ends at %d, want %d", end, len(whole))
	}
}

func TestOffsetsOutliveEitherFile(t *testing.T) {
	c := newChat(t)
	c.say("a", "", "DONE: first")
	c.write(flood("chatter"))
	end := c.reads(0, "DONE: first")
	for _, lost := range []string{c.mirror, c.public} {
		c.check(os.Remove(lost))
		c.say("a", "", lost)
		end = c.reads(end, lost)
	}
}

// A trim overwrites the public file, moves up what came meanwhile, shortens it, and replaces the mirror.
func TestKillWhileTrimming(t *testing.T) {
	c := newChat(t)
	c.say("a", "", "DONE: read")
	offset := c.reads(0, "DONE: read")
	c.say("b", "", "DONE: unread")
	c.write(flood("chatter"))
	c.say("c", "", "DONE: newest")
	before := c.contents(c.public)
	c.reads(offset, "DONE: unread", "DONE: newest")
	late := []byte(`{"sender":"d","text":"DONE: meanwhile"}` + "\n")
	after := append(c.contents(c.public), late...)

	left := [][]byte{after}
	for _, written := range []int{0, 5, 600, 4096, len(after) / 2, len(after) - len(late), len(after)} {
		left = append(left, slices.Concat(after[:written], before[written:], late))
	}
	for _, public := range left {
		c.check(disk.Write(c.mirror, before))
		c.check(disk.Write(c.public, public))
		c.write(flood("chatter"))
		c.say("e", "", "DONE: afterwards")
		c.reads(offset, "DONE: unread", "DONE: newest", "DONE: meanwhile", "DONE: afterwards")
	}
}

func TestReadersAndWritersAtOnce(t *testing.T) {
	c := newChat(t)
	const reports = 6
	var all sync.WaitGroup
	for range 3 {
		all.Go(func() {
			var offset int64
			for heard := 0; heard < reports && !t.Failed(); {
				var err error
				offset, err = c.Read(offset, func(line quest.Line) {
					if line.Sender == "flood" {
						return
					}
					if heard++; line.Text != fmt.Sprint("DONE: ", heard) {
						t.Errorf("report %d is %q", heard, line.Text)
					}
				})
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	for i := range reports {
		c.write(flood("chatter"))
		c.say("a", "", fmt.Sprint("DONE: ", i+1))
	}
	all.Wait()
}
