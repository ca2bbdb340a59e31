apiVersion: v2
name: ax
description: AI agents with a shell and files, each conversation in its own pod with no credential and no network
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
