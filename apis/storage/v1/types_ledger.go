package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/cloud-ingress/apiserver/apis/cloudingress/v1alpha1"
)

// LedgerName is the name of the only Ledger.
const LedgerName = "cluster"

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// Ledger holds the facts that must outlive a process or an object. It never holds commands.
type Ledger struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Format is the version of this layout, goals and memories included.
	Format int32 `json:"format"`
	// Writing is the write that has begun to change the world and has not ended.
	Writing *Record `json:"writing,omitempty"`
	// Dirty lists, by name, the endpoints that may differ from the stored specs.
	Dirty map[string]Dirty `json:"dirty,omitempty"`
	// Memory holds, by endpoint name, the JSON that its planner asked to keep.
	Memory map[string]string `json:"memory,omitempty"`
	// Overridden lists, by name, the endpoints that a Lockdown has found. Only format 2 has any.
	Overridden map[string]Overridden `json:"overridden,omitempty"`
	// Edits are the changes of goals that did not widen, which a sync may take back. The oldest is first.
	Edits []Edit `json:"edits,omitempty"`
	// History is the recent writes, refusals and repairs, oldest first.
	History []Record `json:"history,omitempty"`
}

// Owner names a public object.
type Owner struct {
	Resource  string `json:"resource"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// String returns the name in kubectl's form.
func (o Owner) String() string { return o.Resource + "/" + o.Name }

// Dirty is an endpoint that was being changed.
type Dirty struct {
	// Owner is the object on whose behalf it was changed.
	Owner Owner `json:"owner"`
	// Author is the user whose stored write is being finished, if it is one.
	Author string `json:"author,omitempty"`
	// Since is when it became dirty.
	Since metav1.Time `json:"since"`
	// Doubted is when a change last had an unknown outcome. The cloud may still show it late.
	Doubted metav1.Time `json:"doubted,omitzero"`
	// Unclaimed is the goal, as JSON, that holds if no stored object claims the endpoint.
	Unclaimed string `json:"unclaimed,omitempty"`
	// WhilePaused holds instead of the spec of a paused object, which the world may never have met.
	WhilePaused PausedGoal `json:"whilePaused,omitzero"`
	// Paused is the earlier form of WhilePaused, which is still read: while the object has this goal, Unclaimed holds.
	Paused string `json:"paused,omitempty"`
	// Progress says who has narrowed an endpoint that admits less than its goal, should its object be paused.
	Progress Progress `json:"progress,omitempty"`
	// Drift is true if no write is behind it, so that a pause may call its repair off.
	Drift bool `json:"drift,omitempty"`
	// Undoing is true while what a failed write did is being taken back.
	Undoing bool `json:"undoing,omitempty"`
	// AfterLockdown is true if the goal is one that a Lockdown has left behind. Only format 2 has any.
	AfterLockdown bool `json:"afterLockdown,omitempty"`
	// Unobserved is true if only a Lockdown is behind it, which had yet to read the endpoint. Only format 2 has it.
	Unobserved bool `json:"unobserved,omitempty"`
}

// Progress is how the server has left an endpoint. It is empty until the first change.
type Progress string

const (
	// ProgressChanging endpoints may admit less than their goal because of our own steps, as during a replacement.
	ProgressChanging Progress = "Changing"
	// ProgressReached endpoints were left admitting all that their goal does. Only someone else can have narrowed them.
	ProgressReached Progress = "Reached"
)

// Overridden is an endpoint that a Lockdown keeps private.
type Overridden struct {
	// Owner is the object that claimed it then, which may be the Lockdown.
	Owner Owner `json:"owner"`
	// Reopening is the goal, as JSON, that puts it back afterwards, if it was public and no spec is enforced on it.
	Reopening string `json:"reopening,omitempty"`
	// Paused is the goal of a paused object's spec at that time. A write that changes it takes the place of Reopening.
	Paused string `json:"paused,omitempty"`
}

// Edit sums up an object's writes to an endpoint since the last that admitted more than before.
type Edit struct {
	Owner    Owner  `json:"owner"`
	Endpoint string `json:"endpoint"`
	// Before is its goal, as JSON, before the first of them.
	Before string `json:"before"`
	// ByHand is true if the object was paused, and one of them found the endpoint narrower than its spec, or changed it unread.
	ByHand bool `json:"byHand,omitempty"`
}

// PausedGoal is a goal that holds for as long as an object stays paused and does not pass a generation.
type PausedGoal struct {
	Generation int64 `json:"generation"`
	// Goal is JSON. If it is empty, the endpoint is left as it is.
	Goal string `json:"goal,omitempty"`
}

// Record is a history entry with the object that it is about.
type Record struct {
	Owner Owner `json:"owner"`

	v1alpha1.HistoryEntry `json:",inline"`
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object

// LedgerList is a list of Ledgers.
type LedgerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Ledger `json:"items"`
}
