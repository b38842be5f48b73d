//! What the passes that restructure loops share.
