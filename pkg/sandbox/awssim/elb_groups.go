package awssim

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

// group finds one by ARN. Even a write misses one that has not become visible yet.
func (r *request) group(arn string) (*targetGroup, *apiError) {
	if !strings.Contains(arn, ":targetgroup/") {
		return nil, invalid("'%s' is not a valid target group ARN", arn)
	}
	if g := r.state().group(arn); g != nil && r.region.visible(r.now).group(arn) != nil {
		return g, nil
	}
	return nil, badRequest("TargetGroupNotFound", "Target groups '[%s]' not found", arn)
}

func (r *request) groupNamed(name string) (*targetGroup, *apiError) {
	if !validName.MatchString(name) {
		return nil, invalidName(name)
	}
	if g := r.state().groupNamed(name); g != nil {
		return g, nil
	}
	return nil, badRequest("TargetGroupNotFound", "One or more target groups not found")
}

func describeTargetGroups(r *request) ([]node, *apiError) {
	names, arns, balancerARN := r.list("Names.member"), r.list("TargetGroupArns.member"), r.Get("LoadBalancerArn")
	found, failure := r.state().groups, (*apiError)(nil)
	switch {
	case min(len(names), 1)+min(len(arns), 1)+min(len(balancerARN), 1) > 1:
		failure = invalid("Specify only one of a load balancer ARN, target group names and target group ARNs")
	case len(names)+len(arns) > maxPerDescribe:
		failure = invalid("At most %d target groups can be described at once", maxPerDescribe)
	case len(names) > 0:
		found, failure = lookUpAll(names, r.groupNamed)
	case len(arns) > 0:
		found, failure = lookUpAll(arns, r.group)
	case balancerARN != "":
		_, failure = r.balancer(balancerARN)
		found = filter(found, func(g *targetGroup) bool { return r.state().holder(g, r.now) == balancerARN })
	}
	if failure != nil {
		return nil, failure
	}
	return elbPage(r, "TargetGroups", found, r.groupFields)
}

func (r *request) groupFields(g *targetGroup) []node {
	return []node{
		text("TargetGroupArn", g.arn), text("TargetGroupName", g.name), text("Protocol", g.protocol), number("Port", g.port),
		text("VpcId", g.vpc.id), text("TargetType", g.targetType), text("IpAddressType", "ipv4"),
		element("LoadBalancerArns", optional("member", r.state().holder(g, r.now))),
		boolean("HealthCheckEnabled", true), text("HealthCheckProtocol", g.check.protocol), text("HealthCheckPort", g.check.port),
		optional("HealthCheckPath", g.check.path), when(g.check.path != "", element("Matcher", text("HttpCode", "200-399"))),
		number("HealthCheckIntervalSeconds", g.check.interval), number("HealthCheckTimeoutSeconds", g.check.timeout),
		number("HealthyThresholdCount", g.check.healthy), number("UnhealthyThresholdCount", g.check.unhealthy),
	}
}

func createTargetGroup(r *request) ([]node, *apiError) {
	wanted, failure := r.wantedGroup()
	if failure != nil {
		return nil, failure
	}
	g := r.state().groupNamed(wanted.name)
	if g == nil {
		g = r.account.addGroup(r.region, wanted)
	} else if g.protocol != wanted.protocol || g.port != wanted.port || g.vpc != wanted.vpc || g.targetType != wanted.targetType || g.check != wanted.check {
		return nil, badRequest("DuplicateTargetGroupName", "A target group with the same name '%s' exists, but with different settings", g.name)
	}
	return []node{element("TargetGroups", element("member", r.groupFields(g)...))}, nil
}

func (r *request) wantedGroup() (g *targetGroup, failure *apiError) {
	port, portOK := r.within("Port", 0, 1, 65535)
	g = &targetGroup{name: r.Get("Name"), protocol: r.Get("Protocol"), port: port, targetType: cmp.Or(r.Get("TargetType"), "instance")}
	inVPC := find(r.region.subnets, func(s *subnet) bool { return s.vpc.id == r.Get("VpcId") })
	switch {
	case !validName.MatchString(g.name):
		return nil, invalidName(g.name)
	case !portOK || g.protocol == "" || g.targetType != "instance" && g.targetType != "ip":
		return nil, invalid("A target group needs a protocol, a port between 1 and 65535, and the target type 'instance' or 'ip'")
	case inVPC == nil:
		return nil, invalid("The VPC ID '%s' is not found", r.Get("VpcId"))
	}
	g.vpc = inVPC.vpc
	if g.check, failure = r.wantedCheck(); failure != nil {
		return nil, failure
	}
	g.tags, failure = r.tagsAtCreation()
	return g, failure
}

func (r *request) wantedCheck() (healthCheck, *apiError) {
	check := healthCheck{protocol: cmp.Or(r.Get("HealthCheckProtocol"), "TCP"), port: cmp.Or(r.Get("HealthCheckPort"), trafficPort), path: r.Get("HealthCheckPath")}
	for _, setting := range []struct {
		name                      string
		into                      *int
		fallback, lowest, highest int
	}{
		{"HealthCheckIntervalSeconds", &check.interval, 30, 5, 300},
		{"HealthCheckTimeoutSeconds", &check.timeout, 10, 2, 120},
		{"HealthyThresholdCount", &check.healthy, 5, 2, 10},
		{"UnhealthyThresholdCount", &check.unhealthy, 2, 2, 10},
	} {
		var ok bool
		if *setting.into, ok = r.within(setting.name, setting.fallback, setting.lowest, setting.highest); !ok {
			return check, invalid("%s must be between %d and %d", setting.name, setting.lowest, setting.highest)
		}
	}
	if check.protocol != "TCP" {
		check.path = cmp.Or(check.path, "/")
	} else if check.path != "" {
		return check, invalid("Health check paths are not supported for TCP health checks")
	}
	return check, nil
}

func deleteTargetGroup(r *request) ([]node, *apiError) {
	state := r.state()
	g := state.group(r.Get("TargetGroupArn"))
	if g != nil && state.holder(g, r.now) != "" {
		return nil, badRequest("ResourceInUse", "Target group '%s' is currently in use by a listener or a rule", g.arn)
	}
	state.groups = without(state.groups, g)
	return nil, nil
}

// targets reads the request's group, and the targets that it names.
func (r *request) targets() (*targetGroup, []target, *apiError) {
	g, failure := r.group(r.Get("TargetGroupArn"))
	if failure != nil {
		return nil, nil, failure
	}
	var targets []target
	for i, id := range r.column("Targets.member", ".Id") {
		port, ok := r.within(itemKey("Targets.member", i)+".Port", g.port, 1, 65535)
		if !ok {
			return nil, nil, invalid("A target's port must be between 1 and 65535")
		}
		targets = append(targets, target{id: id, port: port, registered: r.now})
	}
	return g, targets, nil
}

func registerTargets(r *request) ([]node, *apiError) {
	g, targets, failure := r.targets()
	if failure != nil {
		return nil, failure
	}
	for _, t := range targets {
		switch ip, _ := netip.ParseAddr(t.id); {
		case g.targetType == "ip" && !vpcRange.Contains(ip):
			return nil, invalid("The IP address '%s' is not a valid IPv4 address within the VPC", t.id)
		case g.targetType == "instance" && (ip.IsValid() || r.region.instanceAt(g.vpc, t.id) == nil):
			return nil, badRequest("InvalidTarget", "The following targets are not valid instances: '%s'", t.id)
		}
	}
	for _, t := range targets {
		g.register(t)
	}
	return nil, nil
}

func deregisterTargets(r *request) ([]node, *apiError) {
	g, targets, failure := r.targets()
	if failure != nil {
		return nil, failure
	}
	drainedAt := r.now
	if b, _ := r.state().userOf(g); b != nil {
		seconds, _ := strconv.Atoi(g.attribute(deregistrationDelay)) // Checked when it was set.
		drainedAt = r.now.Add(time.Duration(seconds) * time.Second)
	}
	for _, t := range targets {
		if i := g.indexOf(t); i >= 0 && g.targets[i].drainedAt.IsZero() {
			g.targets[i].drainedAt = drainedAt
		}
	}
	return nil, nil
}

func describeTargetHealth(r *request) ([]node, *apiError) {
	g, targets, failure := r.targets()
	if failure != nil {
		return nil, failure
	}
	b, l := r.state().userOf(g)
	route := route{r.region, b, l, g, r.account.timings.TargetHealth}
	if len(targets) == 0 {
		targets = slices.DeleteFunc(slices.Clone(g.targets), func(t target) bool { return route.health(t, r.now) == notRegistered })
	}
	return []node{list("TargetHealthDescriptions", "member", targets, func(t target) []node {
		health := notRegistered
		if i := g.indexOf(t); i >= 0 {
			health = route.health(g.targets[i], r.now)
		}
		return []node{
			element("Target", text("Id", t.id), number("Port", t.port), when(g.targetType == "ip", text("AvailabilityZone", route.zoneOf(t)))),
			number("HealthCheckPort", g.checkPort(t)),
			element("TargetHealth", text("State", health.state), optional("Reason", health.reason)),
		}
	})}, nil
}
