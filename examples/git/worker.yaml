version: 1
render:
  gitRemotes:
    - https://git.example.com/platform/*
