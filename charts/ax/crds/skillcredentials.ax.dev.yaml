# Generated from crds/src by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: skillcredentials.ax.dev
spec:
  group: ax.dev
  names:
    categories:
    - ax
    kind: SkillCredential
    plural: skillcredentials
    singular: skillcredential
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A secret that the host may send on an agent's behalf. This version of ax does not use it.
        properties:
          spec:
            description: A secret that the host may send on an agent's behalf.
            properties:
              agent:
                description: An Agent in the same namespace.
                type: string
              domains:
                description: The only hosts, or host:port, to which the value is ever sent.
                items:
                  type: string
                type: array
                x-kubernetes-validations:
                - message: name at least one host
                  rule: size(self) > 0
              envName:
                description: The variable under which skills know it.
                maxLength: 128
                type: string
                x-kubernetes-validations:
                - message: write a variable's name, such as TRACKER_TOKEN
                  rule: self.matches('^[A-Za-z_][A-Za-z0-9_]*$')
              secretKeyRef:
                description: Where the value is.
                properties:
                  key:
                    description: A key of that Secret.
                    type: string
                  name:
                    description: 'A Secret in the same namespace, with the label `ax.dev/credential: "true"`.'
                    type: string
                required:
                - key
                - name
                type: object
              skill:
                description: The one skill that may use it.
                nullable: true
                type: string
              user:
                description: The one user that it belongs to. When absent, every user of the agent.
                nullable: true
                type: string
            required:
            - agent
            - domains
            - envName
            - secretKeyRef
            type: object
        required:
        - spec
        title: SkillCredential
        type: object
    served: true
    storage: true
