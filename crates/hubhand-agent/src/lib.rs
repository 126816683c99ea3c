//! The agent loop: messages, models, tools, a plan and one budget.
