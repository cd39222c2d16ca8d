package pipeline

import (
	"fanout/internal/settings"
	"fanout/refs"
)

// Mark is an outside agent's word on a step that it does itself: Running, Completed or Failed.
type Mark struct {
	Run    string      `json:"run"`
	Stage  string      `json:"stage"`
	Item   string      `json:"item"`
	Status refs.Status `json:"status"`
	Reason string      `json:"reason,omitempty"`
}

// DoStage has the engine do all of a stage's steps that are due.
type DoStage struct {
	Run   string `json:"run"`
	Stage string `json:"stage"`
	Force bool   `json:"force,omitempty"`
}

// Drive has the engine do all the steps that remain.
type Drive struct {
	Run      string            `json:"run"`
	Settings settings.Settings `json:"settings"`
	Worker   refs.Spec         `json:"worker"`
	Force    bool              `json:"force,omitempty"`
}
