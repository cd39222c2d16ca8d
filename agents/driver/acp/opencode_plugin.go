package acp

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"fanout/agents/driver"
	"fanout/agents/driver/internal/stdio"
	"fanout/internal/disk"
)

//go:embed opencode_plugin.js
var opencodePlugin string

const (
	// pluginMark starts each line that the plugin writes to stderr for us.
	pluginMark = "git-fanout: "
	// pluginLoaded is the description that the plugin gives our agent.
	pluginLoaded = "A worker of git fanout"
)

// writeOpencodePlugin returns the address by which the settings name the plugin.
func writeOpencodePlugin(l driver.Launch, agent string) (string, error) {
	task, err := json.Marshal(stdio.Object{"agent": agent, "session": l.Session, "directory": disk.Physical(l.Dir), "mark": pluginMark, "loaded": pluginLoaded})
	if err != nil {
		return "", err
	}
	dir := filepath.Join(l.Scratch, "opencode-plugin")
	if err := disk.WriteTransient(filepath.Join(dir, "index.js"), fmt.Appendf(nil, "const task = %s\n%s", task, opencodePlugin)); err != nil {
		return "", fmt.Errorf("write opencode's plugin: %w", err)
	}
	return (&url.URL{Scheme: "file", Path: dir}).String(), nil
}

// checkPlugin fails if opencode has passed over the plugin, as it does in silence.
func checkPlugin(state sessionState) error {
	for _, option := range state.ConfigOptions {
		for _, choice := range option.Options {
			if choice.Description == pluginLoaded {
				return nil
			}
		}
	}
	return errors.New("opencode did not load our plugin, which keeps your own deny rules and the budget; unset OPENCODE_PURE if it is set")
}

func hearPlugin(p *protocol, line string) {
	text, ok := strings.CutPrefix(line, pluginMark)
	if !ok {
		return
	}
	news := stdio.Decode[struct {
		Usage   usage
		Cost    float64
		Failure string
		Status  int
		RetryAt float64
	}]([]byte(text))
	if news.Failure != "" {
		p.retrying(failedRequest{news.Failure, news.Status, max(0, time.Until(time.UnixMilli(int64(news.RetryAt))))})
	} else {
		p.spendRequest(news.Usage, news.Cost)
	}
}

// withoutPlugin keeps the plugin's lines out of the transcript. It is written a line at a time.
type withoutPlugin struct{ io.Writer }

func (w withoutPlugin) Write(line []byte) (int, error) {
	if bytes.HasPrefix(line, []byte(pluginMark)) {
		return len(line), nil
	}
	return w.Writer.Write(line)
}
