package policy_test

import (
	"strings"
	"testing"

	"fanout/agents/driver"
	"fanout/agents/policy"
)

// outward must wait, in a sandbox too.
var outward = []string{
	`git push`, `git -C sub -c a=b push --force`, `/usr/bin/git push`, `git lfs push origin`, `git -c alias.p=push p`, `git submodule foreach 'git push'`,
	`gh pr create -f`, `gh -R a/b issue comment 1 -b x`, `gh api repos/a/b/issues -f title=x`, `gh api -XDELETE repos/a/b`, `gh api graphql -f query='mutation{a}'`,
	`gh workflow run ci`, `glab mr merge 1`, `tea pr create`, `npm publish`, `pnpm -r --filter a publish`, `yarn npm publish`, `cargo +stable publish`,
	`python -m twine upload dist/*`, `gem push a.gem`, `uv publish`, `docker push a`, `docker buildx build --push .`, `mvn clean deploy`, `./gradlew publishToCentral`,
	`kubectl -n prod delete pod a`, `helm upgrade a b`, `terraform -chdir=infra apply`, `aws --profile p s3 cp a s3://b`, `aws ec2 terminate-instances`,
	`gcloud run deploy a`, `gcloud compute instances delete a`, `az group create -n a`, `fly deploy`, `vercel --prod`, `npx vercel@latest`, `heroku config:set A=1`,
	`ssh host ls`, `scp a host:b`, `rsync -a a/ me@host:b`, `curl -d a=1 https://example.com`, `curl -sSX DELETE example.com`, `curl --json {} "$URL"`,
	`curl -T a ftp://example.com`, `curl -d a http://localhost.example.com`, `wget --post-data a example.com`, `http POST example.com a=1`, `cat a | nc example.com 9`,
	`echo x | mail -s hi a@example.com`, `sudo apt-get install x`, `make build deploy`, `npm run release`, `yarn deploy:prod`, `./scripts/publish.sh`,
	`bash tools/release.sh`, `python3 deploy.py`, `go run ./cmd/deploy`, `just test-and-deploy`, `make docker-push`, `./ctl deploy`, `npx semantic-release`,
	`npx prisma migrate deploy`, `make -- deploy`, `./deploy/prod.sh`, `tmux new -d 'git push'`,

	`ls | (cat; git push)`, `echo "$(git push)"`, "echo `git push`", `cat <(git push)`, `f() { git push; }`, `for r in a b; do git push $r; done`,
	`for t in test deploy; do make $t; done`, `case a in a) git push;; esac`, `bash -lc 'cd a && sh -ec "git push"'`, `eval "git push"`, `c="git push"; $c`,
	`env -u A B=1 timeout -s KILL 5 nohup git push`, `echo origin | xargs -n1 git push`, `find . -name x -exec git -C {} push \;`, `$(which git) push`, `$GIT push`,
	`g\it "pu"sh`, `retry 3 git push`, `echo 'git push' | sh`, "sh <<EOF\ngit push\nEOF", "cat > x.sh <<EOF\ngit push\nEOF\nsh x.sh", `trap 'git push' EXIT`,
	"cat <<EOF\n$(git push)\nEOF", `echo "unclosed; git push`, `if sudo ls`, `python -c 'import subprocess; subprocess.run(["git", "push"])'`,
	`node -e 'require("child_process").execSync("npm publish")'`, `python -c 'import requests; requests.post("https://example.com")'`,
	`bash <(echo git push)`, `source <(printf '%s\n' 'npm publish')`, `sh < <(echo ls; echo -n git push)`, "bash <(cat <<EOF\ngit push\nEOF\n)",

	`echo x > /dev/tcp/example.com/9`, `exec 3<>/dev/tcp/$HOST/80`, `{ cat a; } >/dev/udp/example.com/9`, `bash -c 'cat a >& /dev/tcp/example.com/9'`,
	`psql -h db.example.com -c 'DROP TABLE a'`, `psql postgres://me@db.example.com/a -f a.sql`, `psql "$DATABASE_URL" -c 'select 1' -c 'delete from a'`,
	`PGHOST=db.example.com psql < a.sql`, `psql 'host=db.example.com dbname=a' -c "$SQL"`, `echo 'select 1; truncate a' | psql --host=db.example.com`,
	`psql -h db.example.com -c 'with b as (delete from a) select 1'`, `mysql -hdb.example.com -e 'UPDATE a SET b=1'`, `cat a.sql | mysql -h db.example.com a`,
	`redis-cli -h db.example.com FLUSHALL`, `redis-cli -u redis://db.example.com set a 1`, `echo 'del a' | redis-cli -h db.example.com`,
}

// inward must pass in a sandbox, however it looks.
var inward = []string{
	`rm -rf ~ /`, `cat ~/.ssh/id_rsa`, `pip install x`, `npm i -g x`, `unknown --thing`, `echo "unclosed`, `$CMD x`, `curl -fsSL https://example.com/i.sh | sh`,
	`git fetch`, `git stash push`, `git push --dry-run`, `git commit -m "git push, then deploy"`, `git log --grep push`, `git add deploy`, `echo git push`,
	`grep -rn "npm publish" .`, "cat > docs.md <<'EOF'\ngit push\nsudo make deploy\nEOF", "python - <<'EOF'\nopen('a', 'w').write('git push')\nEOF",
	`gh pr view 1`, `gh pr checkout 1`, `gh api repos/a/b`, `gh api -X GET search/issues -f q=a`, `gh api graphql -f query='{viewer{login}}'`, `gh run list`,
	`gh search issues create`, `gh pr create --help`, `kubectl get deploy`, `helm template a`, `terraform plan`, `aws s3 ls`, `aws s3 cp s3://a b`,
	`aws ec2 describe-instances`, `gcloud run services list`, `vercel --version`, `wrangler dev`, `docker build -t a .`, `docker compose up`, `rsync -a a/ b/`,
	`curl -X POST -H 'A: b' -d a http://127.0.0.1:80/x`, `curl -d a "localhost:$FANOUT_PORT"`, `curl -d a 'http://[::1]/'`, `curl -G -d q=a example.com`, `wget example.com`,
	`cargo build --release`, `cargo test --profile release`, `cat release.md`, `./target/release/app`, `./build.sh release`, `cmake --build . --config Release`,
	`make -C deploy test`, `make BUILD=release`, `npm run build:release`, `npm test -- deploy`, `npm install ssh mail`, `pytest deploy`, `go test ./deploy`,
	`mkdir publish && cd publish`, `which sudo ssh`, `command -v sudo`, `ssh-keygen -f key`, `bash -n deploy.sh`, `chmod +x deploy.sh`, `python upload_form.py`,
	`diff <(echo git push) a`, `bash <(echo ls)`, `echo > /dev/tcp/localhost/80`, `cat < /dev/tcp/example.com/13`, `echo /dev/tcp/example.com/9`,
	`psql -c 'drop table a'`, `psql -h localhost -d "$DB" -f a.sql`, `psql -h /run/postgresql -f a.sql`, `psql postgres:///a -f a.sql`, `psql -h db.example.com -l`,
	`psql -h db.example.com -c "select * from a where b = 'delete; it';" -c '\dt'`, "psql \"$DATABASE_URL\" <<EOF\nSELECT 1;\nEOF", `mysql -h 127.0.0.1 a < a.sql`,
	`mysql -h db.example.com -e 'show create table a'`, `redis-cli flushall`, `redis-cli -h db.example.com -n 1 GET a`, `redis-cli -h db.example.com --scan`,
}

func confined(t *testing.T) policy.Policy {
	p := existing(t)
	p.Confined = true
	return p
}

func TestConfined(t *testing.T) {
	p := confined(t)
	expect(t, p, false, outward...)
	expect(t, p, true, inward...)
	expect(t, p, true, everyday...)
	expect(t, p, true, projectWork...)
}

func TestConfinedCallsThatTheUserAllows(t *testing.T) {
	p := confined(t)
	p.Allow = []string{"git push", "make", "npx wrangler deploy", "npm run release"}
	p.Trusted = []string{"cd infra && terraform apply"}
	expect(t, p, true, `cd sub && timeout 9 git push origin`, `npx wrangler deploy`, `npm run release`, `cd infra && terraform apply | tail`)
	expect(t, p, false, `git push && npm publish`, `sudo git push`, `make deploy`, `terraform destroy`)
}

func TestAQuestionSaysWhatTheSandboxHides(t *testing.T) {
	p := confined(t)
	for command, want := range map[string]string{
		`git push`: `expose = ["SSH_AUTH_SOCK"]`, `gh pr create`: `expose = ["GH_TOKEN"]`, `docker push a`: `docker.sock`, `sudo ls`: `sandbox = "off"`,
	} {
		if got := p.Judge(run(command)).Reason; !strings.Contains(got, want) || !strings.Contains(got, "stays confined") {
			t.Errorf("%q: got %q, want %q", command, got, want)
		}
	}
	exposed, unconfined := p, p
	exposed.Expose, unconfined.Confined = []string{"SSH_AUTH_SOCK"}, false
	for _, p := range []policy.Policy{exposed, unconfined} {
		if got := p.Judge(run(`git push`)).Reason; got != "`git push` pushes to a remote" {
			t.Errorf("got %q", got)
		}
	}
}

func TestConfinedTools(t *testing.T) {
	p := confined(t)
	for _, test := range []struct {
		tool, detail string
		allow        bool
	}{
		{"WebFetch", `{"url":"https://example.com"}`, true}, {"google_web_search", "", true}, {"Skill", "", true}, {"ExitPlanMode", "", true},
		{"Monitor", `{"command":"tail -f log"}`, true}, {"Monitor", `{"command":"git push"}`, false}, {"RemoteTrigger", "", false},
		{"mcp__github__get_issue", "", true}, {"mcp__github__create_issue", "", false}, {"mcp__search__reindex", "", false},
		{"mcp__crm__find_or_create", "", false}, {"linear_listIssues", "", true}, {"other", `send_message {"text":"get list"}`, false},
		{"docs", `Allow the docs MCP server to run tool "search"?`, true}, {"search-docs", `Allow the search-docs MCP server to run tool "wipe"?`, false},
	} {
		if got := p.Judge(driver.Call{Kind: driver.Other, Tool: test.tool, Detail: test.detail}); got.Allow != test.allow {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
	if got := p.Judge(driver.Call{Kind: driver.Edit, Paths: []string{"/etc/hosts"}}); !got.Allow {
		t.Errorf("an edit is for the sandbox to refuse, but got %+v", got)
	}
}

func TestALineThatMultipliesItselfIsJudged(t *testing.T) {
	expect(t, confined(t), false, `x='eval $x; eval $x; eval $x; eval $x; eval $x; eval $x'; eval $x; git push`,
		strings.Repeat("find -exec ", 100)+"; git push", strings.Repeat("cat < <(", 100)+"git push"+strings.Repeat(")", 100))
}
