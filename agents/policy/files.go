package policy

import (
	"cmp"
	"fmt"
	"path/filepath"
)

// usersWork is the reason to ask before a change to what may be the user's own work.
type usersWork struct{ error }

// sparesUser refuses to destroy a file of the user's checkout, which git may have no copy of.
func (j *judge) sparesUser(program, name string) error {
	if _, err := j.locate(name); err == nil && j.inCheckout() {
		return usersWork{fmt.Errorf("the task shares your checkout, where %s may destroy your own work", show(program+" "+name))}
	}
	return nil
}

func (j *judge) inCheckout() bool {
	return j.Shared && (j.Checkout == "" || resolved(j.Checkout) == j.root)
}

func removes(j *judge, u usage) error {
	return each(u.operands, func(name string) error { return j.remove(u.name, name) })
}

func (j *judge) remove(program, name string) error {
	if err := cmp.Or(j.sparesUser(program, name), j.write(name)); err != nil {
		return err
	}
	if _, err := j.locate(name); err == nil {
		return j.sparesSettings(name)
	}
	return j.walk(name, func(path string, _ bool) error {
		if filepath.Base(path) == ".git" {
			return fmt.Errorf("%s holds a repository", show(name))
		}
		return nil
	})
}

// sparesSettings refuses to remove the folder that a guarded one is in, as .github/hooks is.
func (j *judge) sparesSettings(name string) error {
	return each(guarded, func(g string) error {
		if folder, file := filepath.Split(g); folder == filepath.Base(name)+"/" && exists(j.absolute(name+"/"+file)) {
			return j.write(name + "/" + file)
		}
		return nil
	})
}

func copies(j *judge, u usage) error {
	if last := len(u.operands) - 1; last > 0 {
		target := u.operands[last]
		for _, source := range u.operands[:last] {
			if isDir(j.absolute(u.operands[last])) {
				target = u.operands[last] + "/" + filepath.Base(source)
			}
			if err := j.sparesUser(u.name, target); err != nil && exists(j.absolute(target)) {
				return err
			}
		}
	}
	return j.transfer(u, j.read)
}

func moves(j *judge, u usage) error {
	if err := each(u.operands, func(name string) error { return j.sparesUser(u.name, name) }); err != nil {
		return err
	}
	return j.transfer(u, j.write)
}

// links allows a symbolic link that leads down from its own folder, and so stays inside wherever that is.
func links(j *judge, u usage) error {
	if !u.has("-s") || len(u.operands) != 2 || filepath.IsAbs(u.operands[0]) || through(u.operands[0], "..") {
		return unfamiliar(u.name, u.operands)
	}
	target, name := u.operands[0], u.operands[1]
	return cmp.Or(j.remove(u.name, name), j.write(filepath.Dir(name)+"/"+target))
}

// transfer judges every file that cp or mv takes, and where it ends up.
func (j *judge) transfer(u usage, take func(string) error) error {
	if len(u.operands) < 2 {
		return unfamiliar(u.name, u.operands)
	}
	sources, destination := u.operands[:len(u.operands)-1], u.operands[len(u.operands)-1]
	return each(sources, func(source string) error {
		// The destination may be a folder by the time that this runs.
		targets := []string{destination + "/" + filepath.Base(source)}
		if !isDir(j.absolute(destination)) && filepath.Clean(j.absolute(destination)) != j.root && !j.leadsTo(destination, j.isTempRoot) {
			targets = append(targets, destination)
		}
		file := func(path string, link bool) error {
			if link {
				return fmt.Errorf("%s is a link, which may lead elsewhere from its new place", show(filepath.Join(source, path)))
			}
			if err := take(below(source, path)); err != nil {
				return err
			}
			return each(targets, func(target string) error { return j.write(below(target, path)) })
		}
		if err := file(".", false); err != nil {
			return err
		}
		return j.walk(source, file)
	})
}

func below(dir, path string) string {
	if path == "." {
		return dir
	}
	return dir + "/" + path
}
