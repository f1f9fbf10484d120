"""The page framework, sign-in, and the pages for calls, approvals, rules, profiles and audit."""
