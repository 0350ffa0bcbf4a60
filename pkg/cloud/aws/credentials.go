package aws

import (
	"bytes"
	"errors"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

const sessionName = "cloud-ingress-apiserver"

// parseCredentials reads either form of the Secret: a credentials file, or the two keys by themselves.
func parseCredentials(data map[string][]byte, tokens *sts.Client) (aws.CredentialsProvider, error) {
	settings := defaultProfile(string(data["credentials"]))
	if settings["aws_access_key_id"] == "" && settings["role_arn"] == "" {
		for key, value := range data {
			settings[key] = strings.TrimSpace(string(value))
		}
	}
	if role, file := settings["role_arn"], settings["web_identity_token_file"]; role != "" && file != "" {
		// The file is read at each renewal, so a rotated token is picked up.
		return cached(stscreds.NewWebIdentityRoleProvider(tokens, role, tokenFile(file), func(o *stscreds.WebIdentityRoleOptions) {
			o.RoleSessionName = sessionName
		})), nil
	}
	if id, secret := settings["aws_access_key_id"], settings["aws_secret_access_key"]; id != "" && secret != "" {
		return credentials.NewStaticCredentialsProvider(id, secret, settings["aws_session_token"]), nil
	}
	return nil, errors.New(`it needs aws_access_key_id and aws_secret_access_key, or role_arn and web_identity_token_file, in the [default] profile of its key "credentials"`)
}

// tokenFile keeps the type of a read error, which the SDK's own reader flattens into text.
type tokenFile string

func (path tokenFile) GetIdentityToken() ([]byte, error) {
	token, err := os.ReadFile(string(path))
	return bytes.TrimSpace(token), err
}

// defaultProfile is parsed here because the SDK reads profiles only from disk, where a secret should not go.
func defaultProfile(file string) map[string]string {
	settings := map[string]string{}
	inDefault := false
	for line := range strings.Lines(strings.TrimPrefix(file, "\ufeff")) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") {
			inDefault = strings.Trim(line, "[] ") == "default"
		} else if key, value, ok := strings.Cut(line, "="); ok && inDefault {
			settings[strings.ToLower(strings.TrimSpace(key))] = strings.Trim(value, " \t\"")
		}
	}
	return settings
}
