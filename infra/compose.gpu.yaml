# Gives the stack this machine's GPUs. Add it after compose.yaml, with a second -f.
services:
  ragenta:
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]
