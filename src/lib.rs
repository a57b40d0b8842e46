//! dagmir
