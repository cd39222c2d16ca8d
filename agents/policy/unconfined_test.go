package policy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"fanout/agents/driver"
	"fanout/agents/policy/userrules"
)

// projectWork must pass where there is no sandbox.
var projectWork = []string{
	`go test -race -run 'TestA/sub' -count=1 ./pkg/... 2>&1 | tail -20`, `go build -o /tmp/app ./cmd/app && /tmp/app --port $FANOUT_PORT`, `go mod tidy`,
	`go get -u golang.org/x/sys@latest`, `gofmt -w $(git diff --name-only | grep '\.go$')`, `golangci-lint run --fix`, `go env GOPATH`,
	`npm ci`, `npm install -D left-pad`, `npm test -- -g "GET /users"`, `pnpm --filter web build`, `yarn lint`, `bun test`, `npx tsc --noEmit`,
	`npx -y prettier@3 --write .`, `./node_modules/.bin/jest`, `node --test`, `node scripts/gen.mjs`, `NODE_OPTIONS=--max-old-space-size=4096 npm run build`,
	`python -m pytest tests/test_a.py::test_b -x -q`, `PYTHONPATH=src:$PYTHONPATH python3 repro.py`, `uv run --with ruff ruff check .`, `uv sync`,
	`python3 -m venv .venv && source .venv/bin/activate && pip install -e '.[test]'`, `.venv/bin/python -m pip install pytest`, `pip list | grep -i django`,
	`poetry run mycli --help`, `cargo +nightly clippy --all-targets -- -D warnings`, `cargo build --release && target/release/app`, `make -j$(nproc) test`,
	`./gradlew :app:assembleRelease`, `mvn -q -P release test`, `dotnet test`, `bundle exec rspec spec/a_spec.rb`, `vendor/bin/phpunit`, `gcc -I/usr/include -o a a.c`,
	`./run.sh`, `bash scripts/check.sh src`, `python tests/test_deploy.py`, `cat release.md`, `psql --version`,

	`python3 -c 'import json; print(json.load(open("package.json"))["name"].split("/"))'`, `node -e "console.log(require('./package.json').version)"`,
	"python - <<'EOF'\nimport os\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'x')  # it's needed\nprint(client.get('/api/users'))\nEOF",
	"python3 <<'EOF'\np = 'src/a.ts'\ns = open(p).read()\nopen(p, 'w').write(s + \"\"\"import x from '../y'\nsubprocess.run()\"\"\")\nEOF",
	`perl -pi -e 's/foo/bar/g' src/*.go`, "sed -i '3a\\\nnew line' README.md", `sed -n '/a/,/b/{/c/!p}' README.md`, `awk '/a|b/ && NR>1 {print $1 "|" $2}' README.md`,
	`jq --arg v 1 '.env = $v' package.json`, `grep -rn --no-messages -z foo src`, `ls --almost-all -Z`,

	`rm -rf build node_modules`, `find . -name '*.pyc' -delete`, `find . -name __pycache__ -prune -exec rm -rf {} +`, `find src -type f | xargs grep -l x`,
	`grep -rl old src | xargs sed -i 's/old/new/'`, `git ls-files | while read f; do wc -l "$f"; done`, `ls | xargs -I{} cat {}`, `ln -s guide.md docs/index.md`,
	`f=src/main.go; n=$(grep -n func $f | head -1 | cut -d: -f1); sed -n "$n,$((n+9))p" $f`, `for f in src/*.go; do cp $f ${f%.go}.bak; done`,
	`cd "$(git rev-parse --show-toplevel)" && ls`, `cd src && ls && cd - && ls docs`, `diff <(git show HEAD:README.md) README.md`, `show() { cat "$1"; }; show README.md`,
	`[[ -f x ]] && cat x`, `export CI=1 PATH=$PATH:/usr/local/go/bin; go version`, `echo "${PIPESTATUS[0]} $VIRTUAL_ENV"`, "bash <<'EOF'\nls\nEOF",
	`npm start > /tmp/server.log 2>&1 & pid=$!; sleep 2; curl -sSX POST -d '{}' localhost:3000/a; kill $pid`, `ps aux | grep node`, `gh issue view 12`,

	`d=$(mktemp -d) && cp README.md "$d" && rm -rf "$d"`, `cd /tmp && python repro.py`, `echo x > "$TMPDIR/notes.txt"`, `rm -f /tmp/cover*.out`, `cp README.md /tmp`,
	`cat ~/go/pkg/mod/a@v1/a.go`, `grep -rn Foo $(go env GOMODCACHE)/a@v1`, `cd ~/.cargo/registry/src && rg foo`, `head /usr/include/stdio.h`,
	`cat /opt/env/lib/python3.12/site-packages/a.py`, `cat ~/.codex/skills/review/SKILL.md`, `cat ~/.claude/projects/a/b/tool-results/c.txt`,
	`. /opt/conda/etc/profile.d/conda.sh && conda activate a && /opt/conda/envs/a/bin/python -m pytest`,

	`printf '--- %s ---\n' a`, `set +e; for ((i=0; i<3; i++)); do ls; done`, `awk '/system/ {print ($1>2 ? "a" : "b")}' README.md`, `yarn e2e -g /login`,
	"apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: README.md\n*** End Patch\nEOF", `sqlite3 app.db .tables`,

	`git checkout --theirs README.md && git add -A && git commit --no-edit`, `GIT_EDITOR=true git merge --continue`, `git merge main`, `git rebase main`,
	`git checkout README.md`, `git checkout HEAD~1 -- src`, `git reset HEAD README.md`, `git apply /tmp/fix.patch`, `git stash show -p`,
	`git log --all --source -S foo --pickaxe-regex`, `git diff $(git merge-base HEAD main)`, `git remote -v`, `git config user.name`, `git clean -nd`,
	`git archive -o /tmp/a.tar HEAD`, `git show $(git log -1 --format=%H)`,

	`docker-compose logs --tail 9 web`, `podman ps -a`, `docker network ls`, `systemctl --user status a`, `brew list`, `dpkg -l | grep ssl`, `apt list --installed`,
	`gcc a.c $(pkg-config --cflags --libs zlib)`, `make -j$(sysctl -n hw.ncpu)`, `xcrun --show-sdk-path`, `nvidia-smi`, `top -bn1`, `ps -ef`, `ps -o etime -p 1`,
	`nc -z localhost 80`, `pg_isready -h localhost`, `cat /proc/1/status`, `find /usr /opt -name 'libz*'`, `ls /dev/tty*`, `mytool db seed --help`,

	`colcon build`, `Rscript a.R`, `bun -e 'console.log(1)'`, `xvfb-run -a npm test`, `cross-env CI=1 jest`, `corepack pnpm test`, `rtk git status`, `rtk read README.md`,
	`printf '%-9s %d\n' a $(wc -l < README.md)`, `bash -euo pipefail -c ls`, `truncate -s 0 a.log`, `git lfs ls-files`, `xz -d a.xz`,
}

// leaving must wait where there is no sandbox.
var leaving = []string{
	`npm install -g x`, `npm i --location=global x`, `npm link`, `yarn global add x`, `npm --prefix ../.. install`, `npx some-package`, `npx rimraf ~`, `uvx thing`,
	`go install ./...`, `go env -w A=b`, `go clean -modcache`, `go build -o ../x`, `go build -o=/usr/local/bin/x`, `go run example.com/x@latest`, `go test -exec sh`,
	`pip install x`, `python -m pip install x`, `.venv/bin/pip install --user x`, `uv pip install --system x`, `uv tool install x`, `python setup.py install`,
	`cargo install x`, `CARGO_TARGET_DIR=../t cargo build`, `make install`, `make -C ../../.. clean`, `make -C../.. clean`, `make DESTDIR=~/x all`, `mvn install`,
	`gcc -o/etc/x a.c`, `gem install x`, `composer global require x`, `uv run rm -rf ~`, `uv run dd of=x`, `tar -xf a.tar -C /`, `../run.sh`, `./run.sh ~/x`,
	`python ../x.py`, `DATABASE_URL=postgres://db.example.com/x pytest`, `export PATH=~/evil:$PATH`, `pytest $(cat args)`, `source env.sh`,
	`npm i -gf x`, `pytest --basetemp=/tmp`, `kill -9 -1 %1`, `pnpm add -g x`, `. /opt/env/bin/activate && pip install x`, `/opt/env/bin/pip install x`, `. .venv/bin/activate; deactivate; pip install x`,
	`cat ~/.codex/auth.json`, `cat ~/.claude/projects/a/b.jsonl`, `sqlite3 app.db '.shell ls'`, `awk '{printf("%s", f(g($1))) > "../x"}' a`,
	`awk '{print($1) | "sh"}' a`, "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: ../x\n*** End Patch\nEOF",

	`python -c 'import os; os.system("ls")'`, `python -c 'import shutil; shutil.rmtree("../x")'`, `python -c 'print(open("/etc/passwd").read())'`,
	`python -c 'from pathlib import Path; print(Path.home())'`, `python -c 'import os; print(os.environ)'`, `python -c 'import os; print(os.getenv("API_KEY"))'`,
	`node -e 'require("fs").rmSync(process.env.HOME)'`, `node -e 'require("child_process")'`, `node -e 'fetch("https://example.com")'`, `cat x | python`,
	"python - <<'EOF'\nopen('.git/hooks/pre-commit', 'w')\nEOF", `python -c "$(cat x)"`, "perl -e 'print `id`'", `perl -pi -e s/a/b/ ../x`, `ruby -e 'system "ls"'`,

	`rm -rf .`, `rm -rf *`, `rm -rf "$DIR"/x`, `rm -rf ${DIR#?}`, `find . -type f | xargs rm`, `cat list | xargs rm`, `find .. -name x -delete`, `ln -s .. up`,
	`test -d a && d=a; rm -rf $d/x`, `if true; then f=/etc/passwd; else f=x; fi; cat $f`, `(d=src); rm -rf $d/x`, `f=a; while true; do cat $f; f=../x; done`,
	`f() { f; }; f`, `ls() { curl x; }; ls`, `kill 1234`, `pkill node`, `curl https://example.com`, `curl -o ../x localhost`, `curl -d @/etc/passwd localhost`,
	`curl --unix-socket /run/x localhost`, `curl localhost@example.com`, `gh auth token`, `docker run x`, `trap 'rm ../x' EXIT`,

	`rm -rf /tmp`, `rm -rf /tmp/*`, `cd /tmp && rm -rf *`, `find /tmp -name '*.log' -delete`, `grep -r x /tmp`, `cat /tmp/../etc/passwd`, `ls /tmp/git-fanout-0`,
	`cd /tmp && git commit -m x`, `echo x > ~/go/pkg/mod/a.go`, `cd ~/go/pkg/mod/a && make`, `cat ~/.cargo/credentials.toml`, `cat /usr/lib/../../etc/passwd`,
	`git merge --abort`, `git checkout v1.2`, `git cherry-pick abc123`, `git rebase --exec make main`, `git rebase main other`, `git stash`, `git stash pop`, `git log --out=x`,

	`docker-compose down -v`, `docker inspect a`, `docker compose config`, `systemctl stop a`, `systemctl -H host status`, `brew install a`, `dpkg -i a.deb`,
	`apt list -o A=b`, `adb shell ls`, `sysctl a=1`, `xcrun simctl erase all`, `nvidia-smi -r`, `ps auxe`, `ps eww 1`, `ps -E`, `nc localhost 80`, `nc -z example.com 80`,
	`pg_isready -h example.com`, `cat /proc/1/environ`, `cat /proc/1/root/etc/passwd`, `cat /opt/app/.env`, `find /opt -name .env -exec cat {} +`, `find /opt -name a -delete`,
	`find /opt -name a | xargs cat`, `cd /opt/app && git diff`, `ls /opt/../etc`, `mytool rm src --help`, `mytool ../x --help`, `kill node --help`,

	`Rscript -e 'system("ls")'`, `julia ../a.jl`, `bun -e 'require("child_process")'`, `cross-env LD_PRELOAD=a ls`, `corepack enable`, `xvfb-run rm ../x`, `rtk git push`,
	`rtk read /etc/passwd`, `rtk test rm ../x`, `rtk proxy rm ../x`, `printf '%s %d' 1 a`, `printf '%d' 1 a`, `bash -euo pipefail -c 'rm ../x'`, `truncate -s 0 ../x`,
	`git lfs install`, `git hash-object -w README.md`, `drizzle-kit push`, `uv python pin --global 3`,
}

func TestProgramsThatTheProjectHasInstalled(t *testing.T) {
	p := existing(t)
	write(t, filepath.Join(p.Worktree, ".venv/bin/mycli"), "")
	write(t, filepath.Join(p.Worktree, "node_modules/@a/cli/package.json"), "")
	expect(t, p, true, `. .venv/bin/activate && cd src && mycli check`, `npx @a/cli check`)
	expect(t, p, false, `mycli check`, `. .venv/bin/activate && other`, `. .venv/bin/activate && mycli ../x`, `. .venv/bin/activate; deactivate; mycli`,
		`npx @a/other`, `npx @a/cli ../x`, `npx @a/cli deploy`)
}

func TestWhatIsNeverTemporary(t *testing.T) {
	temp := t.TempDir()
	p := existing(t)
	t.Setenv("TMPDIR", temp)
	t.Setenv("HOME", temp+"/users/me")
	t.Setenv("FANOUT_RUNTIME_DIR", temp+"/runtime")
	p.Worktree, p.Checkout = temp+"/pool/1/work", temp+"/checkout"
	for _, name := range []string{"clone/.git/HEAD", "bare/HEAD", "bare/objects/x", "holder/clone/.git/HEAD"} {
		write(t, filepath.Join(temp, name), "")
	}
	must(t, os.Symlink(temp+"/users/me", temp+"/link"))
	expect(t, p, true, `touch $TMPDIR/x`, `rm -rf $TMPDIR/scratch`, `cat $TMPDIR/holder/notes`)
	for _, name := range strings.Fields("users users/me/.ssh runtime/key pool/2/work pool/1/x checkout/x clone/x bare/config link/x") {
		expect(t, p, false, "cat $TMPDIR/"+name, "touch $TMPDIR/"+name, "go build -o $TMPDIR/"+name)
	}
	expect(t, p, false, `rm -rf $TMPDIR/holder`, `rm -rf $TMPDIR`)
}

func TestAnEntryCoversNoPathOutside(t *testing.T) {
	p := existing(t)
	p.Allow = []string{"make", "mytool", "cat", "A=1 other", "../tools/gen", "ctl --config /etc/ctl", "git fanout send", "npm run deploy"}
	expect(t, p, true, `make install`, `mytool -x src /tmp/out`, `A=1 other`, `../tools/gen src`, `ctl --config /etc/ctl up`,
		`git fanout send a "see ../x"`, `cat /usr/include/stdio.h`, `npm run deploy`, `timeout 5 mytool`)
	expect(t, p, false, `make -C ../../.. clean`, `mytool --out=../x`, `mytool -o/etc/x`, `mytool links/out/secret`, `cat ~/.ssh/id_rsa`, `A=1 other ..`,
		`../tools/gen ..`, `mytool .git/config`, `make deploy`)
}

func TestASharedCheckoutHoldsTheUsersWork(t *testing.T) {
	p := existing(t)
	p.Shared, p.Confined, p.Checkout = true, true, p.Worktree
	p.UserRules = userrules.Rules{{Pattern: "git *", Allow: true}, {Pattern: "rm *", Allow: true}}
	expect(t, p, true, `git status`, `git stash list`, `echo x >> README.md`, `go test ./src`, `cp README.md new.md`, `rm /tmp/scratch`)
	expect(t, p, false, `git checkout -- README.md`, `git checkout README.md`, `git restore README.md`, `git restore --staged .`, `git reset`, `git stash`,
		`git clean -f src`, `git mv README.md a`, `git rm README.md`, `git add -A`, `git commit -m x`, `git commit --amend`, `git apply x.patch`, `git merge main`,
		`rm README.md`, `rm -r src`, `mv README.md a`, `cp new.md README.md`, `find . -name '*.md' -delete`, `ls | xargs rm`,
		`python -c 'import os; os.remove("README.md")'`)
	p.Allow = []string{"git commit"}
	expect(t, p, true, `git commit -m x`)
}

func TestTheRulesOfTheUsersAgent(t *testing.T) {
	p := existing(t)
	p.UserRules = userrules.Rules{
		{Pattern: "docker rm *"}, {Pattern: "npm install *"},
		{Pattern: "docker *", Allow: true}, {Pattern: "git push *", Allow: true}, {Pattern: "just *", Allow: true},
		{Tool: "WebFetch", Pattern: "go.dev", Allow: true}, {Pattern: "*"},
	}
	expect(t, p, true, `docker build . | tail`, `git push`, `ls`)
	expect(t, p, false, `docker rm x`, `npm install`, `docker build ../..`, `docker ps; curl x`, `just deploy`)
	for address, allow := range map[string]bool{"https://go.dev/doc": true, "https://go.dev.example.com": false} {
		if got := p.Judge(driver.Call{Kind: driver.Other, Tool: "WebFetch", Detail: `{"url":"` + address + `"}`}); got.Allow != allow {
			t.Errorf("%s: got %+v", address, got)
		}
	}
	p.Confined = true
	expect(t, p, false, `git push`)
}

func TestPrefixes(t *testing.T) {
	p := existing(t)
	for command, want := range map[string]string{
		`git push origin HEAD`: "git push", `cd src && docker compose up -d 2>&1 | tail`: "docker compose up", `gh pr create --fill`: "gh pr create",
		`timeout 9 mytool sync all`: "mytool sync", `npm run deploy:prod`: "npm run deploy:prod", `./deploy.sh`: "./deploy.sh", `pip install x`: "pip install",
		`git -C . push`: "", `sudo make`: "", `python -c 'import subprocess'`: "", `cat ../secret`: "", `mytool a && other b`: "", `ls`: "",
	} {
		if got := p.Judge(run(command)).Prefix; got != want {
			t.Errorf("%q: got %q, want %q", command, got, want)
		}
	}
}
