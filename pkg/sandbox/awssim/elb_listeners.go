package awssim

import "slices"

func (r *request) listener(arn string) (*balancer, listener, *apiError) {
	b, l := r.state().findListener(func(l listener) bool { return l.arn == arn })
	if b == nil {
		return nil, l, badRequest("ListenerNotFound", "One or more listeners not found")
	}
	return b, l, nil
}

func (l listener) fields(b *balancer) []node {
	return []node{
		text("ListenerArn", l.arn), text("LoadBalancerArn", b.arn), text("Protocol", l.protocol), number("Port", l.port),
		element("DefaultActions", element("member", text("Type", "forward"), text("TargetGroupArn", l.groupARN),
			element("ForwardConfig", element("TargetGroups", element("member", text("TargetGroupArn", l.groupARN)))))),
	}
}

func describeListeners(r *request) ([]node, *apiError) {
	if arns := r.list("ListenerArns.member"); len(arns) > 0 {
		found, failure := lookUpAll(arns, func(arn string) ([]node, *apiError) {
			b, l, failure := r.listener(arn)
			if failure != nil {
				return nil, failure
			}
			return l.fields(b), nil
		})
		return []node{list("Listeners", "member", found, slices.Clone[[]node])}, failure
	}
	b, failure := r.balancer(r.Get("LoadBalancerArn"))
	if failure != nil {
		return nil, failure
	}
	return elbPage(r, "Listeners", b.listeners, func(l listener) []node { return l.fields(b) })
}

func createListener(r *request) ([]node, *apiError) {
	if _, failure := r.tagsAtCreation(); failure != nil {
		return nil, failure
	}
	b, failure := r.balancer(r.Get("LoadBalancerArn"))
	if failure != nil {
		return nil, failure
	}
	wanted, failure := r.wantedListener(b)
	if failure != nil {
		return nil, failure
	}
	l, taken := b.listenerOn(wanted.port)
	if !taken {
		l = r.account.addListener(b, wanted)
	} else if l.protocol != wanted.protocol || l.groupARN != wanted.groupARN {
		return nil, badRequest("DuplicateListener", "A listener already exists on this port for this load balancer '%s'", b.arn)
	}
	return []node{element("Listeners", element("member", l.fields(b)...))}, nil
}

func (r *request) wantedListener(b *balancer) (listener, *apiError) {
	const action = "DefaultActions.member.1."
	port, ok := r.within("Port", 0, 1, 65535)
	l := listener{protocol: r.Get("Protocol"), port: port, groupARN: r.Get(action + "TargetGroupArn"), created: r.now}
	if l.groupARN == "" {
		l.groupARN = r.Get(action + "ForwardConfig.TargetGroups.member.1.TargetGroupArn")
	}
	if !ok || r.Get(action+"Type") != "forward" {
		return l, invalid("A listener needs a port between 1 and 65535, and a forward action")
	}
	g, failure := r.group(l.groupARN)
	if failure != nil {
		return l, failure
	}
	switch holder := r.state().holder(g, r.now); {
	case (b.kind == application) != (l.protocol == "HTTP" || l.protocol == "HTTPS"):
		return l, badRequest("UnsupportedProtocol", "The protocol '%s' is not supported by a load balancer of type '%s'", l.protocol, b.kind)
	case l.protocol != g.protocol:
		return l, badRequest("IncompatibleProtocols", "The listener and the target group '%s' have incompatible protocols", g.arn)
	case g.vpc != b.vpc():
		return l, badRequest("InvalidConfigurationRequest", "The target group '%s' is in a different VPC than the load balancer", g.arn)
	case holder != "" && holder != b.arn:
		return l, badRequest("TargetGroupAssociationLimit", "The following target groups cannot be associated with more than one load balancer: %s", g.arn)
	}
	return l, nil
}

// deleteListener frees the target group at once, which deleting the balancer does not.
func deleteListener(r *request) ([]node, *apiError) {
	b, l, failure := r.listener(r.Get("ListenerArn"))
	if failure == nil {
		b.listeners = without(b.listeners, l)
	}
	return nil, failure
}
