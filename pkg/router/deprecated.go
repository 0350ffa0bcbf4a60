package router

// Patience is WaitTimeout.
//
// Deprecated: use WaitTimeout.
const Patience = WaitTimeout
