package outward

import (
	"slices"
	"strings"

	"fanout/agents/policy/scan"
)

const (
	cloudOptions = `--profile --region --project --zone --output --query --format --filter --endpoint-url --account --subscription
		-a --app -g --resource-group -n --name -o -c --config --env -e --exclude --include`
	// A cloud's command is nouns and then a verb, so the first verb tells what it does.
	readVerbs = `get list ls describe show status logs log tail info help version whoami read view cat head wait check validate
		dev serve emulators types init build configure login auth search history diff test lookup scan query filter download`
	writeVerbs = `create delete update deploy destroy remove rm set unset put add apply patch start stop restart reset resize scale submit
		import upload publish push promote rollback enable disable attach detach invoke execute exec ssh scp send terminate reboot modify
		replace restore cancel revoke grant rotate purge move mv bulk call`
)

// verbParts splits words such as "set-iam-policy" and "config:set".
func verbParts(word string) []string {
	return strings.FieldsFunc(word, func(r rune) bool { return r == '-' || r == ':' })
}

func changesCloud(args, operands []string) bool {
	if slices.Contains(args, "--local") || StartsWith(operands, "config") {
		return false
	}
	for _, operand := range operands {
		if scan.Among("cp copy sync rsync", operand) {
			return uploads(operands)
		}
		for _, part := range verbParts(operand) {
			if scan.Among(readVerbs, part) || scan.Among(writeVerbs, part) {
				return scan.Among(writeVerbs, part)
			}
		}
	}
	return false
}

// uploads reports whether a copy may end in a bucket.
func uploads(operands []string) bool {
	return slices.ContainsFunc(operands[min(2, len(operands)):], func(operand string) bool {
		return operand == operands[len(operands)-1] && strings.ContainsAny(operand, ":$")
	})
}

// changesAWS goes by the operation after the service, most of which write.
func changesAWS(_, operands []string) bool {
	if len(operands) < 2 || scan.Among("configure help sso", operands[0]) {
		return false
	}
	if scan.Among("cp sync", operands[1]) {
		return uploads(operands[:min(4, len(operands))])
	}
	verb, _, _ := strings.Cut(strings.TrimPrefix(operands[1], "batch-"), "-")
	return !scan.Among(readVerbs+" presign", verb)
}

// vercelDeploys knows that vercel deploys when it is given no command.
func vercelDeploys(args, operands []string) bool {
	if len(operands) == 0 {
		return !withOption("-v -h")(args, nil)
	}
	return strings.ContainsAny(operands[0], "./") || scan.Among("redeploy alias", operands[0]) || changesCloud(args, operands)
}

func releases(args, operands []string) bool {
	return (len(operands) == 0 || scan.Among("release publish", operands[0])) && !withOption("--snapshot --version --help")(args, nil)
}

func runsPlaybook(args, operands []string) bool {
	return len(operands) > 0 && !withOption("--check -C --syntax-check --list-tasks --list-hosts")(args, nil)
}

const (
	forgeOptions = "-R --repo --hostname -X --method -H --header -f -F --field --raw-field --input -q --jq -t --title -b --body --template"
	forgeVerbs   = `*+create *+new *+c *+edit *+update *+delete* *+remove *+rm *+close *+reopen *+merge *+comment *+note *+review *+approve
		*+reject *+revoke *+ready *+revert *+rebase *+update-branch *+lock *+unlock *+pin *+unpin *+transfer *+develop *+upload *+fork *+rename
		*+archive *+unarchive *+sync *+add *+run *+rerun *+retry *+trigger *+cancel *+enable *+disable *+item-* *+field-create
		secret+set variable+set label+clone repo+*+add repo+*+delete comment`
)

// writesThroughAPI knows that `gh api` posts when it is given a field, and that a GraphQL query only reads.
func writesThroughAPI(args, operands []string) bool {
	if !StartsWith(operands, "api") {
		return false
	}
	if StartsWith(operands, "api+graphql") {
		line := strings.Join(args, " ")
		return strings.Contains(line, "mutation") || !strings.Contains(line, "{")
	}
	if method := optionValue(args, "-X", "--method"); method != "" {
		return writingMethod(method)
	}
	return slices.ContainsFunc(args, func(arg string) bool {
		return StartsWith([]string{arg}, "-f* -F* --field* --raw-field* --input*")
	})
}
