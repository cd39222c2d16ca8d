package preset

import (
	"fmt"
	"strings"

	"golang.org/x/mod/semver"
)

// Version is a release of an agent CLI, such as "1.19.5". It is empty if the program does not tell.
type Version string

func (v Version) before(other Version) bool {
	return semver.Compare("v"+string(v), "v"+string(other)) < 0
}

func (v Version) major() string { return semver.Major("v" + string(v)) }

// Series is the releases of one major version that we work with.
type Series struct {
	// Package is their name on npm.
	Package string `json:"package"`
	// Oldest is the first that works, and Tested the newest that we have tried.
	Oldest Version `json:"oldest"`
	Tested Version `json:"tested"`
}

// Support says how a version stands to those that we work with.
type Support string

// Only an unsupported version is refused. Any other is still stopped if it makes a call without asking.
const (
	Supported   Support = "supported"
	Untested    Support = "untested"
	Unknown     Support = "unknown"
	Unsupported Support = "unsupported"
)

// Support judges a version of the agent.
func (p Preset) Support(v Version) Support {
	switch series := p.seriesOf(v); {
	case v == "":
		return Unknown
	case v.before(series.Oldest):
		return Unsupported
	case series.Tested.before(v):
		return Untested
	}
	return Supported
}

// seriesOf returns the series of v's major version, or else the nearest.
func (p Preset) seriesOf(v Version) Series {
	nearest := p.Versions[0]
	for _, series := range p.Versions {
		if v.major() == series.Oldest.major() || series.Oldest.before(v) {
			nearest = series
		}
	}
	return nearest
}

// TestedVersions lists the versions that we work with, for a person.
func (p Preset) TestedVersions() string {
	var ranges []string
	for _, series := range p.Versions {
		if series.Oldest == series.Tested {
			ranges = append(ranges, string(series.Oldest))
		} else {
			ranges = append(ranges, fmt.Sprintf("%s to %s", series.Oldest, series.Tested))
		}
	}
	return strings.Join(ranges, " and ")
}

// CheckVersion refuses the agent on env's PATH if it is of a version that we know not to work.
func (p Preset) CheckVersion(env []string) error { return p.Refuse(p.Installed(env)) }

// Refuse returns an error, which ends in the remedy, if a version is unsupported.
func (p Preset) Refuse(v Version) error {
	if p.Support(v) != Unsupported {
		return nil
	}
	series := p.seriesOf(v)
	return fmt.Errorf("agent %s is version %s, and git fanout needs %s or later; upgrade it, as with: npm install -g %s", p.Name, v, series.Oldest, series.Package)
}
