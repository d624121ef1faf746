"""Sound bounds, complete verification, billboard certificates and hardening."""
