//! Settings, the runner and the jobs of a whole GitHub agent.
