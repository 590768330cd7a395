"""What a channel keeps of its sessions."""
