// Package fault tells bad input, after which nothing has changed, from other errors.
package fault

import (
	"errors"
	"fmt"
)

type badInput struct{ error }

func (b badInput) Unwrap() error { return b.error }

// Input marks err as bad usage or input. Nil stays nil.
func Input(err error) error {
	if err == nil {
		return nil
	}
	return badInput{err}
}

// Inputf is Input of a formatted error.
func Inputf(format string, args ...any) error { return badInput{fmt.Errorf(format, args...)} }

// IsInput reports whether err was marked by Input.
func IsInput(err error) bool { return errors.As(err, &badInput{}) }
