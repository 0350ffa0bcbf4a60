package cloud

// UrgentPatience is UrgentTimeout.
//
// Deprecated: use UrgentTimeout.
const UrgentPatience = UrgentTimeout
