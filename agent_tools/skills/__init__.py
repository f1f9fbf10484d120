"""Skills: instructions for using a service, loaded on demand. They permit nothing."""
