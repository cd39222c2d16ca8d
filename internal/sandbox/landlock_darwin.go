package sandbox

import "errors"

func landlockVersion() int { return 0 }

func probeLandlock(int) error { return errors.ErrUnsupported }

func restrictThread(int, rules) error { return errors.ErrUnsupported }
