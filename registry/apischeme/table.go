package apischeme

import (
	"strconv"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
	"github.com/cloud-ingress/apiserver/registry/commit"
)

var table = commit.Table[object]{
	{Name: "Enabled", Description: "Whether the endpoint is wanted.", Cell: func(o object) string {
		return strconv.FormatBool(o.Spec.ManagementAPIServerIngress.Enabled)
	}},
	{Name: "Host", Description: "The endpoint's DNS name.", Cell: func(o object) string { return endpoint(o).Host }},
	{Name: "Ranges", Description: "How many address ranges are let in.", Cell: func(o object) string {
		return strconv.Itoa(len(endpoint(o).AllowedCIDRBlocks))
	}},
	{Name: "Address", Description: "The load balancer's address.", Wide: true, Cell: func(o object) string {
		return endpoint(o).Address
	}},
}

func endpoint(o object) v1alpha1.EndpointStatus {
	if len(o.Status.Endpoints) == 0 {
		return v1alpha1.EndpointStatus{}
	}
	return o.Status.Endpoints[0]
}
