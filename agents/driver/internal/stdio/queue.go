package stdio

import "sync"

// queue is a list that never makes its writer wait, so that neither
// the agent nor the supervisor can stall the other.
type queue[T any] struct {
	mu     sync.Mutex
	items  []T
	closed bool
	wake   chan struct{}
}

func newQueue[T any]() *queue[T] { return &queue[T]{wake: make(chan struct{}, 1)} }

func (q *queue[T]) push(item T) {
	q.change(func() {
		if !q.closed {
			q.items = append(q.items, item)
		}
	})
}

func (q *queue[T]) close() { q.change(func() { q.closed = true }) }

func (q *queue[T]) change(f func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	f()
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// drain hands over every item in order, and returns once the queue is closed and empty.
func (q *queue[T]) drain(take func(T)) {
	for closed := false; !closed; {
		<-q.wake
		q.mu.Lock()
		items := q.items
		q.items, closed = nil, q.closed
		q.mu.Unlock()
		for _, item := range items {
			take(item)
		}
	}
}
