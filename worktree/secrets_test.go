package worktree

import (
	"bytes"
	"testing"
)

func TestWhatLooksLikeASecret(t *testing.T) {
	for text, want := range map[string]string{
		"API_KEY=made-up-value-1\nPORT=8080\n":          "made-up-value-1",
		"export DB_PASSWORD='made-up-22' # mine":        "made-up-22",
		`{"client_secret": "made-up-333", "id": "app"}`: "made-up-333",
		"token: made-up-4444\r\n":                       "made-up-4444",
		"URL=postgres://app:made-up-55@localhost/app":   "made-up-55",
		"-----BEGIN-----\nbWFkZSB1cCBrZXkgMTIzNDU2\n":   "bWFkZSB1cCBrZXkgMTIzNDU2",

		"PASSWORD=password\nAUTH_TIMEOUT=3600000000": "",
		"KEY_FILE=/etc/keys/app2.pem":                "",
		"AUTH_URL=http://localhost:8080/login":       "",
		"TOKEN=${OTHER_TOKEN_2}\nNAME=a-long-name-1": "",
	} {
		var unique [][]byte
		for _, value := range secretsIn([]byte(text)) {
			if isUnique(value) {
				unique = append(unique, value)
			}
		}
		if got := string(bytes.Join(unique, []byte(" "))); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
