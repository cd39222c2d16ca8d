package stdio

import (
	"encoding/json"
	"errors"
	"strconv"
)

// Object is a JSON object on its way to an agent.
type Object = map[string]any

// Decode reads as much of data as fits a T. Fields of an unexpected type are left
// zero, because agents' formats drift and one odd field must not lose a whole event.
func Decode[T any](data []byte) T {
	var value T
	_ = json.Unmarshal(data, &value)
	return value
}

// RPC speaks JSON-RPC over a conversation. Replies come to callbacks, so nothing waits.
type RPC struct {
	*Conversation
	calls   int
	waiting map[string]func(json.RawMessage, error)
}

// Message is a request from the agent or, without an ID, a notification.
type Message struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
}

// Error is an agent's refusal of a call.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *Error) Error() string {
	if details := Decode[struct{ Details string }](e.Data).Details; details != "" {
		return e.Message + ": " + details
	}
	return e.Message
}

// Code returns the code of an agent's Error, and otherwise 0.
func Code(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return 0
}

// NewRPC wraps a conversation.
func NewRPC(c *Conversation) *RPC {
	return &RPC{Conversation: c, waiting: map[string]func(json.RawMessage, error){}}
}

// Call sends a request, and hands its outcome to then, unless that is nil.
func (r *RPC) Call(method string, params Object, then func(result json.RawMessage, err error)) {
	r.calls++
	if then != nil {
		r.waiting[strconv.Itoa(r.calls)] = then
	}
	r.Write(Object{"jsonrpc": "2.0", "id": r.calls, "method": method, "params": params})
}

// Notify sends a notification.
func (r *RPC) Notify(method string, params Object) {
	r.Write(Object{"jsonrpc": "2.0", "method": method, "params": params})
}

// Reply answers a request.
func (r *RPC) Reply(m Message, result Object) {
	r.Write(Object{"jsonrpc": "2.0", "id": m.ID, "result": result})
}

// Ignore passes over a message that we do not know. A request is refused, or the agent would wait.
func (r *RPC) Ignore(m Message) {
	const methodNotFound = -32601
	if m.ID != nil {
		r.Write(Object{"jsonrpc": "2.0", "id": m.ID, "error": Error{Code: methodNotFound, Message: "unsupported: " + m.Method}})
	}
}

// Route settles the call that a line answers, or else passes the line to handle.
func (r *RPC) Route(line []byte, handle func(Message)) {
	m := Decode[struct {
		Message
		Result json.RawMessage
		Error  *Error
	}](line)
	if m.Method != "" {
		handle(m.Message)
		return
	}
	then, ok := r.waiting[string(m.ID)]
	if !ok {
		return
	}
	delete(r.waiting, string(m.ID))
	if m.Error != nil {
		then(nil, m.Error)
	} else {
		then(m.Result, nil)
	}
}
