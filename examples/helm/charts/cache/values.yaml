image: redis:7.4-alpine
replicas: 1
maxMemory: 32mb
