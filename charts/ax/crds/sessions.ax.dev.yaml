# Generated from crds/src by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sessions.ax.dev
spec:
  group: ax.dev
  names:
    categories:
    - ax
    kind: Session
    plural: sessions
    singular: session
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.agent
      name: Agent
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.pod
      name: Pod
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A conversation's claim on a sandbox. The host makes these; deleting one ends its pod.
        properties:
          spec:
            description: A conversation's claim on a sandbox.
            properties:
              agent:
                description: An Agent in the same namespace.
                type: string
              pod:
                description: 'Set by the host: the pod that the conversation has claimed. Absent while it waits for one.'
                nullable: true
                type: string
              prompt:
                description: A prompt to run once. This version of ax does not run it.
                nullable: true
                type: string
              released:
                description: 'Set by the host: the conversation no longer needs its pod.'
                type: boolean
            required:
            - agent
            type: object
          status:
            nullable: true
            properties:
              message:
                description: Why it failed.
                nullable: true
                type: string
              phase:
                description: Pending until it has a pod, then Running.
                enum:
                - Pending
                - Running
                - Idle
                - Succeeded
                - Failed
                type: string
              pod:
                description: The pod that the operator has adopted for it.
                nullable: true
                type: string
            required:
            - phase
            type: object
        required:
        - spec
        title: Session
        type: object
    served: true
    storage: true
    subresources:
      status: {}
