package caches

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// cargo shares the user's settings, unless Cargo finds them anyway in a folder above the worktree: it would join each list to itself.
func (u *use) cargo() {
	theirs := u.theirs("$CARGO_HOME", "~/.cargo")
	foundAnyway := filepath.Base(theirs) == ".cargo" && within(filepath.Dir(theirs), u.project.dir)
	for _, name := range []string{"config.toml", "config"} {
		if foundAnyway {
			_ = u.ours.Remove("cargo/" + name)
		} else {
			u.share("cargo", theirs, name)
		}
	}
}

var (
	repositoryOption  = regexp.MustCompile(`-Dmaven\.repo\.local=(\S+)`)
	repositoryElement = regexp.MustCompile(`(?s)<!--.*?-->|<localRepository>\s*(.*?)\s*</localRepository>`)
)

// mavenRepository is where the user's Maven keeps what it has downloaded.
func (u *use) mavenRepository() string {
	var places []string
	for _, found := range repositoryOption.FindAllStringSubmatch(u.user["MAVEN_OPTS"], 1) {
		places = append(places, found[1])
	}
	for _, found := range repositoryElement.FindAllSubmatch(read(os.OpenFile, u.user.expand("~/.m2/settings.xml")), -1) {
		places = append(places, strings.Replace(string(found[1]), "${user.home}", "~", 1))
	}
	return u.theirs(append(places, "~/.m2/repository")...)
}

// jvm provides for Maven and Gradle, which can each read a second repository that they never write.
func (u *use) jvm() {
	properties := []string{"-Dmaven.repo.local=" + u.ours.path("maven/repository")}
	if theirs := u.mavenRepository(); isFolder(theirs) {
		properties = append(properties, "-Dmaven.repo.local.tail="+theirs)
	}
	// Maven's script splits its options at every space, and takes no quotes.
	if !strings.Contains(strings.Join(properties, ""), " ") {
		u.extend("MAVEN_OPTS", properties...)
		properties = nil
	}
	// Java takes no notice of TMPDIR. It announces this variable at every start, so other projects are spared it.
	if u.project.has(slices.Concat(maven, gradle)...) && u.ours.MkdirAll("java/tmp", 0o777) == nil {
		properties = append(properties, "-Djava.io.tmpdir="+u.ours.path("java/tmp"))
		u.extend("JAVA_TOOL_OPTIONS", `"`+strings.Join(properties, `" "`)+`"`)
	}

	// A daemon that one build leaves would do the next one's work in the wrong box.
	u.extend("GRADLE_OPTS", "-Dorg.gradle.daemon=false", "-Dorg.gradle.project.kotlin.compiler.execution.strategy=in-process")
	if theirs := u.theirs("$GRADLE_RO_DEP_CACHE", "$GRADLE_USER_HOME/caches", "~/.gradle/caches"); isFolder(theirs + "/modules-2") {
		u.vars["GRADLE_RO_DEP_CACHE"] = theirs
	}
}

// nuget has NuGet look among the user's packages before it downloads one. It refuses a folder that is missing.
func (u *use) nuget() {
	if theirs := u.theirs("$NUGET_PACKAGES", "~/.nuget/packages"); isFolder(theirs) {
		u.vars["NUGET_FALLBACK_PACKAGES"] = strings.TrimSuffix(theirs+";"+u.user["NUGET_FALLBACK_PACKAGES"], ";")
	}
}

// ruby keeps the gems of the user's own GEM_HOME in sight. A path that ends in a colon takes in the usual folders too.
func (u *use) ruby() {
	if theirs := u.theirs("$GEM_HOME"); theirs != "" {
		u.vars["GEM_PATH"] = theirs + ":" + u.user["GEM_PATH"]
	}
}
