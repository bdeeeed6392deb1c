apiVersion: v2
name: tenant-tidb
description: Stateless TiDB SQL servers, bound to one keyspace of a shared TiKV cluster
version: 0.1.0
