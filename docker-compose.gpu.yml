# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up --build
# This is a file of its own because a GPU reservation is fatal on a host without one.
services:
  worker:
    build:
      context: .
      args:
        # PyPI's torch for Linux is a CUDA build.
        TORCH_INDEX_URL: ${TORCH_INDEX_URL:-https://pypi.org/simple}
    environment:
      ICER_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
