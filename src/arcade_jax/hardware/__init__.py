"""Devices, their memory, and the processes of a cluster."""
