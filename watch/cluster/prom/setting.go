package prom

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strings"

	"github.com/prometheus/common/model"
)

// A Setting says which metrics server to use. The zero value looks for one in the cluster.
type Setting struct {
	Off bool `yaml:"off"`
	// Service is namespace/name:port, with any path after it.
	Service string `yaml:"service"`
	// URL is reached directly, with the token in TokenFile, and trusting the authority in CAFile.
	URL       string `yaml:"url"`
	TokenFile string `yaml:"tokenFile"`
	CAFile    string `yaml:"caFile"`
	// Labels are those that this cluster's series have, on a server that has other clusters' too.
	Labels map[string]string `yaml:"labels"`
}

var serviceAddress = regexp.MustCompile(`^([a-z0-9-]+)/((?:https:)?[a-z0-9-]+):([a-z0-9-]+)((?:/[\w-]+)*)/?$`)

// Check says what is wrong with the setting, if anything.
func (s Setting) Check() error {
	switch {
	case s.Service != "" && s.URL != "":
		return errors.New("give a service or a url, and not both")
	case s.Service != "" && !serviceAddress.MatchString(s.Service):
		return fmt.Errorf("the service %q is not namespace/name:port, as in monitoring/prometheus-k8s:9090", s.Service)
	case s.URL == "" && (s.TokenFile != "" || s.CAFile != ""):
		return errors.New("tokenFile and caFile need a url, since the API server passes no token on to a service")
	}
	for name := range s.Labels {
		if !model.LegacyValidation.IsValidLabelName(name) {
			return fmt.Errorf("%q is not the name of a label", name)
		}
	}
	if s.URL == "" {
		return nil
	}
	return s.checkURL()
}

func (s Setting) checkURL() error {
	address, err := url.Parse(s.URL)
	if err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https") {
		return errors.New("the url must begin with https:// or http://")
	}
	if address.User != nil || address.RawQuery != "" {
		return errors.New("the url may have no password and no query; put a token into tokenFile")
	}
	isLocal := address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
	if s.TokenFile != "" && address.Scheme == "http" && !isLocal {
		return errors.New("a token would cross the network in the clear; use https://")
	}
	return nil
}

// service returns the Service that the setting names. It must have passed Check.
func (s Setting) service() service {
	parts := serviceAddress.FindStringSubmatch(s.Service)
	return service{namespace: parts[1], name: parts[2], port: parts[3], path: strings.TrimPrefix(parts[4], "/")}
}
