package git

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/proc"
)

// Confined git cannot have the user's key. It takes a program of ours for gpg, which asks us to Sign.

// SigningEnv returns env for confined code of a user who signs. With a program, commits in this worktree and its submodules
// are signed through that. Those of any other repository, such as one that a test makes, are not signed.
func (p PrivateDir) SigningEnv(env []string, program string) ([]string, error) {
	env = withConfig(env, "commit.gpgSign", "false", "tag.gpgSign", "false")
	if program == "" {
		return env, nil
	}
	settings := fmt.Sprintf("[commit]\n\tgpgSign = true\n[gpg]\n\tformat = openpgp\n[gpg \"openpgp\"]\n\tprogram = %s\n", configValue(program))
	include := "includeIf.gitdir:**/worktrees/" + filepath.Base(p.tree.GitDir) + "/**.path"
	return withConfig(env, include, p.note("signing")), ensure(p.note("signing"), settings)
}

// SignedStatus is the line by which git knows that gpg has signed.
const SignedStatus = "\n[GNUPG:] SIG_CREATED \n"

// Sign signs an unsigned commit as the user's git would, with their key and in their format. It signs nothing but a commit.
func (r *Repo) Sign(commit []byte) ([]byte, error) {
	if !regexp.MustCompile(`\Atree [0-9a-f]+\n(parent [0-9a-f]+\n)*author .*\ncommitter .*\n`).Match(commit) {
		return nil, errors.New("only commits are signed")
	}
	config, err := r.Config(`^(gpg\.|user\.signingkey$)`)
	if err != nil {
		return nil, err
	}
	key := config["user.signingkey"]
	if config["gpg.format"] == "ssh" {
		return r.signWithSSH(commit, key, config)
	}
	program := cmp.Or(config["gpg.openpgp.program"], config["gpg.program"], "gpg")
	if config["gpg.format"] == "x509" {
		program = cmp.Or(config["gpg.x509.program"], "gpgsm")
	}
	if key == "" {
		ident, err := r.command("var", "GIT_COMMITTER_IDENT").text()
		if err != nil {
			return nil, err
		}
		key = ident[:strings.LastIndexByte(ident, '>')+1]
	}
	return r.runSigner(commit, program, "--status-fd=2", "-bsau", key)
}

func (r *Repo) signWithSSH(commit []byte, key string, config map[string]string) ([]byte, error) {
	if command := config["gpg.ssh.defaultkeycommand"]; key == "" && command != "" {
		keys, err := r.runSigner(nil, proc.Sh, "-c", command)
		if err != nil {
			return nil, err
		}
		key, _, _ = strings.Cut(string(keys), "\n")
	}
	dir, err := os.MkdirTemp("", "fanout-sign-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file, keyFile := filepath.Join(dir, "commit"), r.expandHome(key)
	err = disk.WriteTransient(file, commit)
	// A key that is given as text is a public one, whose other half an agent holds.
	if literal, ok := strings.CutPrefix(key, "key::"); ok || strings.HasPrefix(key, "ssh-") {
		keyFile = filepath.Join(dir, "key")
		err = errors.Join(err, disk.WriteTransient(keyFile, []byte(literal)))
	}
	if err == nil {
		_, err = r.runSigner(nil, cmp.Or(config["gpg.ssh.program"], "ssh-keygen"), "-Y", "sign", "-n", "git", "-f", keyFile, file)
	}
	if err != nil {
		return nil, err
	}
	return os.ReadFile(file + ".sig")
}

func (r *Repo) expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(proc.Getenv(r.env, "HOME"), rest)
	}
	return path
}

func (r *Repo) runSigner(input []byte, program string, args ...string) ([]byte, error) {
	path, err := proc.LookPath(r.env, r.expandHome(program))
	if err != nil {
		return nil, err
	}
	var complaint bytes.Buffer
	cmd := exec.CommandContext(r.context(), path, args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = r.Dir, r.env, bytes.NewReader(input), &complaint
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", program, err, strings.TrimSpace(complaint.String()))
	}
	return out, nil
}
