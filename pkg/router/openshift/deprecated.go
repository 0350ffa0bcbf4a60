package openshift

// HoldFinalizer is ReserveFinalizer.
//
// Deprecated: use ReserveFinalizer.
const HoldFinalizer = ReserveFinalizer
