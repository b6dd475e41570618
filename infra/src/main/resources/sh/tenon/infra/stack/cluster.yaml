AWSTemplateFormatVersion: "2010-09-09"
Description: Connects one EKS cluster to a Tenon stack, with its node role, access entries, registration and alarms.

Parameters:
  ClusterName:
    Type: String
    AllowedPattern: "[0-9A-Za-z][A-Za-z0-9_-]{0,99}"
    Description: The EKS cluster. Its authentication mode must be API or API_AND_CONFIG_MAP.
  TenonStack:
    Type: String
    Default: tenon
    AllowedPattern: "[A-Za-z][A-Za-z0-9-]{0,127}"
    Description: The Tenon stack that is to serve it, in the same account and region.
  Mode:
    Type: String
    Default: active
    AllowedValues: [active, observe]
    Description: In observe mode Tenon decides and records, and changes nothing.
  Steering:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Whether pods are nominated to the nodes that were bought for them.
  MaxHourlyCost:
    Type: String
    Default: ""
    AllowedPattern: '([0-9]{1,9}(\.[0-9]{1,6})?)?'
    Description: USD an hour for all of Tenon's nodes in this cluster. Empty for no cap.
  NodeRoleName:
    Type: String
    Default: ""
    AllowedPattern: '[\w+=,.@-]{0,56}'
    Description: What classes give as their role. Empty for a generated name. A change cuts off running nodes.
  NodeManagedPolicyArns:
    Type: CommaDelimitedList
    Default: ""
    Description: Managed policies to add to the node role.
  NodeInlinePolicy:
    Type: String
    Default: ""
    Description: A policy document, in JSON, to add to the node role.
  PassRoleArns:
    Type: CommaDelimitedList
    Default: ""
    Description: Roles of your own that nodes may be launched with. Each needs an access entry of its own.
  Windows:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Whether to make a second node role, for Windows. An access entry serves only one operating system.
  AlarmTopicArn:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:sns:.+)?"
    Description: An SNS topic for this cluster's alarms. Empty for none.
  PermissionsBoundaryArn:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:iam::.+)?"
    Description: A managed policy to set as the permissions boundary of the node roles. Empty for none.
  RegionalRolePath:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: >-
      Set it to true for a new stack, so that a Tenon stack of the same name in another region cannot pass the node roles.
      A change replaces the roles, which cuts off running nodes.

Conditions:
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundaryArn, ""]]
  HasRegionalPath: !Equals [!Ref RegionalRolePath, "true"]
  HasRoleName: !Not [!Equals [!Ref NodeRoleName, ""]]
  HasManagedPolicies: !Not [!Equals [!Join ["", !Ref NodeManagedPolicyArns], ""]]
  HasInlinePolicy: !Not [!Equals [!Ref NodeInlinePolicy, ""]]
  HasOwnRoles: !Not [!Equals [!Join ["", !Ref PassRoleArns], ""]]
  HasWindows: !Equals [!Ref Windows, "true"]
  HasTopic: !Not [!Equals [!Ref AlarmTopicArn, ""]]

Resources:
  # The name leaves out the stack, so that a second stack cannot register the same cluster.
  Registration:
    Type: AWS::SSM::Parameter
    DependsOn: [ReconcilerAccess, RouterAccess]
    Properties:
      Name: !Sub /tenon/clusters/${ClusterName}
      Type: String
      Value: !Sub '{"stack":"${TenonStack}","mode":"${Mode}","steering":${Steering},"maxHourlyCost":"${MaxHourlyCost}"}'

  # The stack's reconciler may pass the roles under either path.
  NodeRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !If [HasRoleName, !Ref NodeRoleName, !Ref AWS::NoValue]
      Path: !If [HasRegionalPath, !Sub "/tenon-${AWS::Region}/${TenonStack}/", !Sub "/tenon/${TenonStack}/"]
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: !Sub "ec2.${AWS::URLSuffix}"}, Action: "sts:AssumeRole"}
      ManagedPolicyArns: !Split
        - ","
        - !Join
          - ","
          - - !Sub arn:${AWS::Partition}:iam::aws:policy/AmazonEKSWorkerNodePolicy
            - !Sub arn:${AWS::Partition}:iam::aws:policy/AmazonEC2ContainerRegistryPullOnly
            - !Sub arn:${AWS::Partition}:iam::aws:policy/AmazonEKS_CNI_Policy
            - !If [HasManagedPolicies, !Join [",", !Ref NodeManagedPolicyArns], !Ref AWS::NoValue]
      Policies:
        # The CNI's managed policy covers only IPv4.
        - PolicyName: ipv6
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: ec2:AssignIpv6Addresses
                Resource: !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:network-interface/*

  NodeAccess:
    Type: AWS::EKS::AccessEntry
    Properties:
      ClusterName: !Ref ClusterName
      PrincipalArn: !GetAtt NodeRole.Arn
      Type: EC2_LINUX

  WindowsNodeRole:
    Type: AWS::IAM::Role
    Condition: HasWindows
    Properties:
      RoleName: !If [HasRoleName, !Sub "${NodeRoleName}-windows", !Ref AWS::NoValue]
      Path: !If [HasRegionalPath, !Sub "/tenon-${AWS::Region}/${TenonStack}/", !Sub "/tenon/${TenonStack}/"]
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: !Sub "ec2.${AWS::URLSuffix}"}, Action: "sts:AssumeRole"}
      ManagedPolicyArns: !Split
        - ","
        - !Join
          - ","
          - - !Sub arn:${AWS::Partition}:iam::aws:policy/AmazonEKSWorkerNodePolicy
            - !Sub arn:${AWS::Partition}:iam::aws:policy/AmazonEC2ContainerRegistryPullOnly
            - !If [HasManagedPolicies, !Join [",", !Ref NodeManagedPolicyArns], !Ref AWS::NoValue]

  WindowsNodeAccess:
    Type: AWS::EKS::AccessEntry
    Condition: HasWindows
    Properties:
      ClusterName: !Ref ClusterName
      PrincipalArn: !GetAtt WindowsNodeRole.Arn
      Type: EC2_WINDOWS

  NodePolicy:
    Type: AWS::IAM::Policy
    Condition: HasInlinePolicy
    Properties:
      PolicyName: custom
      PolicyDocument: !Ref NodeInlinePolicy
      Roles: !If [HasWindows, [!Ref NodeRole, !Ref WindowsNodeRole], [!Ref NodeRole]]

  PassOwnRoles:
    Type: AWS::IAM::Policy
    Condition: HasOwnRoles
    Properties:
      PolicyName: !Sub pass-${ClusterName}
      Roles:
        - Fn::ImportValue: !Sub ${TenonStack}-ReconcilerRoleName
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: iam:PassRole
            Resource: !Ref PassRoleArns
            Condition:
              StringEquals:
                iam:PassedToService: !Sub ec2.${AWS::URLSuffix}

  # No access policy: what these groups may do is in the RBAC that `tenon connect` applies.
  ReconcilerAccess:
    Type: AWS::EKS::AccessEntry
    Properties:
      ClusterName: !Ref ClusterName
      PrincipalArn:
        Fn::ImportValue: !Sub ${TenonStack}-ReconcilerRoleArn
      Type: STANDARD
      Username: tenon:reconciler
      KubernetesGroups: ["tenon:reconciler"]

  RouterAccess:
    Type: AWS::EKS::AccessEntry
    Properties:
      ClusterName: !Ref ClusterName
      PrincipalArn:
        Fn::ImportValue: !Sub ${TenonStack}-RouterRoleArn
      Type: STANDARD
      Username: tenon:router
      KubernetesGroups: ["tenon:router"]

  FailingPassesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub Passes on ${ClusterName} have failed for five minutes. Run `tenon status` and `tenon doctor`.
      Namespace: Tenon
      MetricName: PassFailed
      Dimensions: [{Name: Stack, Value: !Ref TenonStack}, {Name: Cluster, Value: !Ref ClusterName}]
      Statistic: Average
      Period: 60
      EvaluationPeriods: 5
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 0.5
      TreatMissingData: notBreaching
      AlarmActions: !If [HasTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  StoppedPassesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub No pass has finished on ${ClusterName} for ten minutes. Run `tenon doctor`.
      Namespace: Tenon
      MetricName: PassFailed
      Dimensions: [{Name: Stack, Value: !Ref TenonStack}, {Name: Cluster, Value: !Ref ClusterName}]
      Statistic: SampleCount
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: !If [HasTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  PendingPodsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub A pod in ${ClusterName} has waited ten minutes for a node. Run `tenon explain pod`.
      Namespace: Tenon
      MetricName: LongestWait
      Dimensions: [{Name: Stack, Value: !Ref TenonStack}, {Name: Cluster, Value: !Ref ClusterName}]
      Statistic: Maximum
      Period: 60
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 600
      TreatMissingData: notBreaching
      AlarmActions: !If [HasTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  AttentionAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: !Sub Something in ${ClusterName} needs an operator, such as a pool whose nodes never join. Run `tenon status`.
      Namespace: Tenon
      MetricName: NeedsAttention
      Dimensions: [{Name: Stack, Value: !Ref TenonStack}, {Name: Cluster, Value: !Ref ClusterName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

Outputs:
  NodeRoleName:
    Value: !Ref NodeRole
    Export:
      Name: !Sub ${AWS::StackName}-NodeRoleName
  NodeRoleArn:
    Value: !GetAtt NodeRole.Arn
    Export:
      Name: !Sub ${AWS::StackName}-NodeRoleArn
  WindowsNodeRoleName:
    Condition: HasWindows
    Value: !Ref WindowsNodeRole
    Export:
      Name: !Sub ${AWS::StackName}-WindowsNodeRoleName
  WindowsNodeRoleArn:
    Condition: HasWindows
    Value: !GetAtt WindowsNodeRole.Arn
    Export:
      Name: !Sub ${AWS::StackName}-WindowsNodeRoleArn
