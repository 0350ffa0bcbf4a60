package cloudconfig

import (
	"errors"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
)

// AWSSecret is the Secret with the credentials for AWS, shared with cloud-ingress-operator.
const AWSSecret = "cloud-ingress-operator-credentials-aws"

var aws = Cloud{
	Type:   configv1.AWSPlatformType,
	Secret: AWSSecret,
	CheckCredentials: func(data map[string][]byte) error {
		_, err := ParseAWS(data)
		return err
	},
	Status: func(region, _ string) configv1.PlatformStatus {
		return configv1.PlatformStatus{Type: configv1.AWSPlatformType, AWS: &configv1.AWSPlatformStatus{Region: region}}
	},
	balancerConfig: func(status configv1.PlatformStatus) *configv1.CloudLoadBalancerConfig {
		if status.AWS == nil {
			return nil
		}
		return status.AWS.CloudLoadBalancerConfig
	},
}

// AWSCredentials are a role with its token file, or else an access key.
type AWSCredentials struct {
	Role, TokenFile                string
	KeyID, SecretKey, SessionToken string
}

// ParseAWS reads either form of the Secret: a credentials file, or the two keys by themselves.
func ParseAWS(data map[string][]byte) (AWSCredentials, error) {
	settings := defaultProfile(string(data["credentials"]))
	if settings["aws_access_key_id"] == "" && settings["role_arn"] == "" {
		for key, value := range data {
			settings[key] = strings.TrimSpace(string(value))
		}
	}
	if role, file := settings["role_arn"], settings["web_identity_token_file"]; role != "" && file != "" {
		return AWSCredentials{Role: role, TokenFile: file}, nil
	}
	if id, secret := settings["aws_access_key_id"], settings["aws_secret_access_key"]; id != "" && secret != "" {
		return AWSCredentials{KeyID: id, SecretKey: secret, SessionToken: settings["aws_session_token"]}, nil
	}
	return AWSCredentials{}, errors.New("it needs aws_access_key_id and aws_secret_access_key, " +
		`or role_arn and web_identity_token_file, in the [default] profile of its key "credentials"`)
}

// defaultProfile is parsed here because the SDK reads profiles only from disk, where a secret should not go.
func defaultProfile(file string) map[string]string {
	settings := map[string]string{}
	inDefault := false
	for line := range strings.Lines(strings.TrimPrefix(file, "\ufeff")) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "[") {
			inDefault = strings.Trim(line, "[] ") == "default"
		} else if key, value, ok := strings.Cut(line, "="); ok && inDefault {
			settings[strings.ToLower(strings.TrimSpace(key))] = strings.Trim(value, " \t\"")
		}
	}
	return settings
}
