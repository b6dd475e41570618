AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Tenon, a node autoscaler for Amazon EKS. One stack serves every connected cluster of an account and region.

Parameters:
  ReconcilerMemory:
    Type: Number
    Default: 3008
    MinValue: 1024
    MaxValue: 10240
    Description: MB for a pass. New accounts are often capped at 3008.
  SubnetIds:
    Type: CommaDelimitedList
    Default: ""
    Description: Up to six private subnets, with NAT or endpoints, from which to reach private cluster endpoints. Empty for no VPC.
  SecurityGroupIds:
    Type: CommaDelimitedList
    Default: ""
    Description: Up to four security groups that the clusters' endpoints admit on port 443. Needed with SubnetIds.
  AuditRetentionDays:
    Type: Number
    Default: 90
    MinValue: 1
    MaxValue: 3650
    Description: How long new audit records are kept.
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
    Description: How long the functions' logs are kept.
  AlarmTopicArn:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:sns:.+)?"
    Description: An SNS topic for the alarms. Empty for none.
  Metrics:
    Type: String
    Default: alarms
    AllowedValues: [alarms, clusters, pools]
    Description: >-
      The CloudWatch metrics to publish. With alarms, only what the alarms need. With clusters, five for each cluster, at
      1.50 USD a month. With pools, also up to three for each pool, at 0.90 USD a month.
  PrometheusTokenSha256:
    Type: String
    Default: ""
    AllowedPattern: "([0-9a-f]{64}(,[0-9a-f]{64})?)?"
    ConstraintDescription: must be a SHA-256 in 64 lower-case hex digits, or two with a comma between them
    Description: The SHA-256 of the bearer token for a Prometheus endpoint, or those of two tokens. Empty for no endpoint.
  Dashboard:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Whether to make a CloudWatch dashboard, at 3 USD a month. It also publishes the metrics of clusters.
  PermissionsBoundaryArn:
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:iam::.+)?"
    Description: A managed policy to set as the permissions boundary of the functions' roles. Empty for none.
  SnapStart:
    Type: String
    Default: auto
    AllowedValues: [auto, "true", "false"]
    Description: Whether the functions start from a snapshot. With auto they do, except in the regions known to lack SnapStart.

Rules:
  VpcNeedsSecurityGroups:
    RuleCondition: !Not [{"Fn::EachMemberEquals": [!Ref SubnetIds, ""]}]
    Assertions:
      - Assert: !Not [{"Fn::EachMemberEquals": [!Ref SecurityGroupIds, ""]}]
        AssertDescription: SubnetIds needs SecurityGroupIds.
  SecurityGroupsNeedVpc:
    RuleCondition: !Not [{"Fn::EachMemberEquals": [!Ref SecurityGroupIds, ""]}]
    Assertions:
      - Assert: !Not [{"Fn::EachMemberEquals": [!Ref SubnetIds, ""]}]
        AssertDescription: SecurityGroupIds needs SubnetIds.

Conditions:
  HasBoundary: !Not [!Equals [!Ref PermissionsBoundaryArn, ""]]
  RegionHasSnapStart: !And
    - !Equals [!Ref AWS::Partition, aws]
    - !Not [!Equals [!Ref AWS::Region, ap-east-2]]
    - !Not [!Equals [!Ref AWS::Region, ap-southeast-6]]
  UsesSnapStart: !Or
    - !Equals [!Ref SnapStart, "true"]
    - !And [!Equals [!Ref SnapStart, auto], !Condition RegionHasSnapStart]
  InVpc: !Not [!Equals [!Join ["", !Ref SubnetIds], ""]]
  HasTopic: !Not [!Equals [!Ref AlarmTopicArn, ""]]
  HasPrometheus: !Not [!Equals [!Ref PrometheusTokenSha256, ""]]
  HasDashboard: !Equals [!Ref Dashboard, "true"]
  DashboardLacksMetrics: !And [!Condition HasDashboard, !Equals [!Ref Metrics, alarms]]

# No function reserves concurrency: a new account has none to spare, and the deploy would fail.
#
# SAM publishes a version only when the template's text or the code changes, so a changed parameter would never reach
# the alias. A version's description cannot be changed in place, though. Each function's VersionDescription therefore
# names every parameter that the function uses, and a change to one of them replaces the version.
Globals:
  Function:
    CodeUri: functions/target/function
    Runtime: java25
    Architectures: [arm64]
    AutoPublishAlias: live
    SnapStart:
      ApplyOn: !If [UsesSnapStart, PublishedVersions, None]
    Environment:
      Variables:
        TENON_STACK: !Ref AWS::StackName
        TENON_TABLE: !Ref Table
        TENON_WORK_QUEUE: !Ref WorkQueue
        TENON_EVENT_QUEUE: !Ref EventQueue

Resources:
  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: instanceId, AttributeType: S}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      GlobalSecondaryIndexes:
        - IndexName: byInstance
          KeySchema:
            - {AttributeName: instanceId, KeyType: HASH}
          Projection:
            ProjectionType: KEYS_ONLY
      TimeToLiveSpecification:
        AttributeName: expiresAt
        Enabled: true
      PointInTimeRecoverySpecification:
        PointInTimeRecoveryEnabled: true

  # Requests for a pass, one message group for each cluster. A crashed pass locks its group until the message is
  # visible again, so the timeout is only just above the function's.
  WorkQueue:
    Type: AWS::SQS::Queue
    Properties:
      FifoQueue: true
      SqsManagedSseEnabled: true
      VisibilityTimeout: 100
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt WorkDeadLetters.Arn
        maxReceiveCount: 5

  WorkDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      FifoQueue: true
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  # Notices, the tick and delayed wake-ups. A spot warning that fails must come back well inside its two minutes.
  EventQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 35
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt EventDeadLetters.Arn
        maxReceiveCount: 5

  EventDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  EventQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref EventQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt EventQueue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt InterruptionRule.Arn
                  - !GetAtt StateChangeRule.Arn
                  - !GetAtt HealthRule.Arn
                  - !GetAtt TickRule.Arn

  InterruptionRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.ec2]
        detail-type:
          - EC2 Spot Instance Interruption Warning
          - EC2 Instance Rebalance Recommendation
          - EC2 Capacity Reservation Instance Interruption Warning
      Targets:
        - {Id: events, Arn: !GetAtt EventQueue.Arn}

  StateChangeRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [stopping, stopped, shutting-down, terminated]
      Targets:
        - {Id: events, Arn: !GetAtt EventQueue.Arn}

  HealthRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.health]
        detail-type: [AWS Health Event]
        detail:
          service: [EC2]
          eventTypeCategory: [scheduledChange]
      Targets:
        - {Id: events, Arn: !GetAtt EventQueue.Arn}

  TickRule:
    Type: AWS::Events::Rule
    Properties:
      ScheduleExpression: rate(1 minute)
      Targets:
        - {Id: events, Arn: !GetAtt EventQueue.Arn}

  # The throttle keeps a burst of hints from using up the account's concurrency, which is 10 in a new account. There
  # is no access log, because the path holds a secret.
  WebhookApi:
    Type: AWS::Serverless::HttpApi
    Properties:
      DefaultRouteSettings:
        ThrottlingRateLimit: 5
        ThrottlingBurstLimit: 5

  WebhookFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: makefile
      ContextPath: functions/sam
      ProjectRootDirectory: functions/sam
      WorkingDirectory: .
    Properties:
      Description: Turns admission reviews into requests for a pass
      Handler: sh.tenon.functions.WebhookHandler::handleRequest
      Role: !GetAtt WebhookRole.Arn
      MemorySize: 1024
      Timeout: 5
      LoggingConfig: {LogFormat: JSON, LogGroup: !Ref WebhookLogs}
      AutoPublishAliasAllProperties: true
      VersionDescription: !Ref SnapStart
      Events:
        Hint:
          Type: HttpApi
          Properties:
            ApiId: !Ref WebhookApi
            Method: POST
            Path: /hint/{cluster}/{secret}
        # Lambda deletes the snapshot of a version that has not been called for 14 days.
        KeepAlive:
          Type: Schedule
          Properties:
            Schedule: rate(1 day)

  RouterFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: makefile
      ContextPath: functions/sam
      ProjectRootDirectory: functions/sam
      WorkingDirectory: .
    Properties:
      Description: Drains interrupted nodes, and passes on ticks and wake-ups
      Handler: sh.tenon.functions.RouterHandler::handleRequest
      Role: !GetAtt RouterRole.Arn
      MemorySize: 1024
      Timeout: 30
      RecursiveLoop: Allow
      LoggingConfig: {LogFormat: JSON, LogGroup: !Ref RouterLogs}
      Environment:
        Variables:
          TENON_AUDIT_RETENTION_DAYS: !Ref AuditRetentionDays
      VpcConfig: !If [InVpc, {SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds}, !Ref AWS::NoValue]
      AutoPublishAliasAllProperties: true
      VersionDescription: !Join
        - " "
        - [!Ref SnapStart, !Ref AuditRetentionDays, !Join [",", !Ref SubnetIds], !Join [",", !Ref SecurityGroupIds]]
      Events:
        # No batching window: on a quiet queue any window can hold a message for 20 seconds.
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt EventQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]

  ReconcilerFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: makefile
      ContextPath: functions/sam
      ProjectRootDirectory: functions/sam
      WorkingDirectory: .
    Properties:
      Description: Runs passes, which launch, open, move and remove nodes
      Handler: sh.tenon.functions.ReconcilerHandler::handleRequest
      Role: !GetAtt ReconcilerRole.Arn
      MemorySize: !Ref ReconcilerMemory
      Timeout: 90
      RecursiveLoop: Allow
      LoggingConfig: {LogFormat: JSON, LogGroup: !Ref ReconcilerLogs}
      Environment:
        Variables:
          TENON_AUDIT_RETENTION_DAYS: !Ref AuditRetentionDays
          TENON_METRICS: !If [DashboardLacksMetrics, clusters, !Ref Metrics]
          TENON_PROMETHEUS: !If [HasPrometheus, "true", "false"]
      VpcConfig: !If [InVpc, {SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds}, !Ref AWS::NoValue]
      AutoPublishAliasAllProperties: true
      # It holds 256 characters, so the subnets go without their prefix.
      VersionDescription: !Join
        - " "
        - - !Ref SnapStart
          - !Ref ReconcilerMemory
          - !Ref Metrics
          - !Ref Dashboard
          - !If [HasPrometheus, prometheus, "-"]
          - !Ref AuditRetentionDays
          - !Join ["", !Split [subnet-, !Join [",", !Ref SubnetIds]]]
          - !Join [",", !Ref SecurityGroupIds]
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt WorkQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
        # With no cluster connected, nothing else calls it.
        KeepAlive:
          Type: Schedule
          Properties:
            Schedule: rate(1 day)

  CatalogFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: makefile
      ContextPath: functions/sam
      ProjectRootDirectory: functions/sam
      WorkingDirectory: .
    Properties:
      Description: Stores instance types, offerings and prices
      Handler: sh.tenon.functions.CatalogHandler::handleRequest
      Role: !GetAtt CatalogRole.Arn
      MemorySize: 1024
      Timeout: 300
      LoggingConfig: {LogFormat: JSON, LogGroup: !Ref CatalogLogs}
      AutoPublishAliasAllProperties: true
      VersionDescription: !Ref SnapStart
      Events:
        Refresh:
          Type: Schedule
          Properties:
            Schedule: rate(1 hour)

  # An API of its own, so that no caller of it can use up the webhook's throttle.
  PrometheusApi:
    Type: AWS::Serverless::HttpApi
    Condition: HasPrometheus
    # SAM tests the function's condition again inside the API's routes, and the linter finds one branch unreachable.
    Metadata: {cfn-lint: {config: {ignore_checks: [W1028]}}}
    Properties:
      DefaultRouteSettings:
        ThrottlingRateLimit: 2
        ThrottlingBurstLimit: 5

  PrometheusFunction:
    Type: AWS::Serverless::Function
    Condition: HasPrometheus
    Metadata:
      BuildMethod: makefile
      ContextPath: functions/sam
      ProjectRootDirectory: functions/sam
      WorkingDirectory: .
    Properties:
      Description: Answers Prometheus from what passes have stored
      Handler: sh.tenon.functions.PrometheusHandler::handleRequest
      Role: !GetAtt PrometheusRole.Arn
      MemorySize: 1769
      Timeout: 25
      LoggingConfig: {LogFormat: JSON, LogGroup: !Ref PrometheusLogs}
      Environment:
        Variables:
          TENON_TOKEN_SHA256: !Ref PrometheusTokenSha256
      AutoPublishAliasAllProperties: true
      VersionDescription: !Join [" ", [!Ref SnapStart, !Ref PrometheusTokenSha256]]
      Events:
        Scrape:
          Type: HttpApi
          Properties:
            ApiId: !Ref PrometheusApi
            Method: GET
            Path: /metrics/{cluster}
        KeepAlive:
          Type: Schedule
          Properties:
            Schedule: rate(1 day)

  PrometheusLogs:
    Type: AWS::Logs::LogGroup
    Condition: HasPrometheus
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  WebhookLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  RouterLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  ReconcilerLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  CatalogLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  WebhookRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      Policies:
        - PolicyName: webhook
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt WebhookLogs.Arn
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringEquals:
                    dynamodb:LeadingKeys: [webhook]
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt WorkQueue.Arn

  PrometheusRole:
    Type: AWS::IAM::Role
    Condition: HasPrometheus
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      Policies:
        - PolicyName: prometheus
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt PrometheusLogs.Arn
              - Effect: Allow
                Action: dynamodb:GetItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringEquals:
                    dynamodb:LeadingKeys: [registration]
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["state#*", "metrics#*"]

  RouterRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      ManagedPolicyArns:
        - !If [InVpc, !Ref VpcPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: router
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt RouterLogs.Arn
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
                Resource: !GetAtt EventQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt WorkQueue.Arn, !GetAtt EventQueue.Arn]
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem]
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["state#*"]
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query]
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: [registration]
              - Effect: Allow
                Action: [dynamodb:PutItem, dynamodb:BatchWriteItem]
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["audit#*"]
              # For a transaction's keys taken together, as in the reconciler's policy.
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: ["state#*", "audit#*"]
                  StringEquals:
                    dynamodb:EnclosingOperation: TransactWriteItems
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !Sub ${Table.Arn}/index/byInstance
              - Effect: Allow
                Action: ssm:GetParametersByPath
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/tenon/clusters
              - Effect: Allow
                Action: ssm:GetParameter
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/tenon/clusters/*
              - Effect: Allow
                Action: eks:DescribeCluster
                Resource: !Sub arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:cluster/*
              - Effect: Allow
                Action: events:PutEvents
                Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
                Condition:
                  ForAllValues:StringEquals:
                    events:source: [sh.tenon]

  ReconcilerRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      # Managed, because a role's inline policies share 10,240 characters and the per-cluster templates add theirs.
      ManagedPolicyArns:
        - !Ref ReconcilerPolicy
        - !Ref FleetPolicy
        - !If [InVpc, !Ref VpcPolicy, !Ref AWS::NoValue]

  ReconcilerPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [logs:CreateLogStream, logs:PutLogEvents]
            Resource: !GetAtt ReconcilerLogs.Arn
          - Effect: Allow
            Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ChangeMessageVisibility]
            Resource: !GetAtt WorkQueue.Arn
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: [!GetAtt WorkQueue.Arn, !GetAtt EventQueue.Arn]
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:Query]
            Resource: !GetAtt Table.Arn
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys: ["state#*", catalog, registration]
          - Effect: Allow
            Action: [dynamodb:PutItem, dynamodb:DeleteItem]
            Resource: !GetAtt Table.Arn
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys: ["state#*", registration]
          - Effect: Allow
            Action: dynamodb:UpdateItem
            Resource: !GetAtt Table.Arn
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys: ["lease#*"]
          - Effect: Allow
            Action: [dynamodb:PutItem, dynamodb:BatchWriteItem]
            Resource: !GetAtt Table.Arn
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys: ["audit#*"]
          - Effect: Allow
            Action: dynamodb:BatchWriteItem
            Resource: !GetAtt Table.Arn
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys: ["metrics#*"]
          # AWS does not say whether IAM sees a transaction's keys one by one or all together, as it does a batch's.
          - Effect: Allow
            Action: dynamodb:ConditionCheckItem
            Resource: !GetAtt Table.Arn
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys: ["state#*", "audit#*", "lease#*"]
          - Effect: Allow
            Action: [dynamodb:PutItem, dynamodb:DeleteItem, dynamodb:UpdateItem]
            Resource: !GetAtt Table.Arn
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys: ["state#*", "audit#*", "lease#*"]
              StringEquals:
                dynamodb:EnclosingOperation: TransactWriteItems
          - Effect: Allow
            Action: ssm:GetParameter
            Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/tenon/clusters/*
          - Effect: Allow
            Action: eks:DescribeCluster
            Resource: !Sub arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:cluster/*
          - Effect: Allow
            Action: arc-zonal-shift:GetManagedResource
            Resource: "*"
            Condition:
              ArnLike:
                arc-zonal-shift:ResourceIdentifier: !Sub arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:cluster/*
          - Effect: Allow
            Action: eks:DescribeAccessEntry
            Resource: !Sub arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:access-entry/*
          - Effect: Allow
            Action: events:PutEvents
            Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
            Condition:
              ForAllValues:StringEquals:
                events:source: [sh.tenon]

  # Only tags that Tenon itself sets are tested, so nothing of the user's needs one.
  FleetPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: Look
            Effect: Allow
            Action:
              - ec2:DescribeCapacityReservations
              - ec2:DescribeImages
              - ec2:DescribeInstances
              - ec2:DescribeInstanceStatus
              - ec2:DescribeInstanceTypeOfferings
              - ec2:DescribeLaunchTemplates
              - ec2:DescribeLaunchTemplateVersions
              - ec2:DescribePlacementGroups
              - ec2:DescribeSecurityGroups
              - ec2:DescribeSecurityGroupVpcAssociations
              - ec2:DescribeSnapshots
              - ec2:DescribeSubnets
            Resource: "*"
            Condition:
              StringEquals:
                aws:RequestedRegion: !Ref AWS::Region
          # A class may name any parameter for its image, AWS's, the account's or a shared one.
          - Sid: ReadImageParameters
            Effect: Allow
            Action: ssm:GetParameters
            Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:*:parameter/*
          - Sid: NeverReadSecrets
            Effect: Deny
            Action: kms:Decrypt
            Resource: "*"
            Condition:
              StringEquals:
                kms:ViaService: !Sub ssm.${AWS::Region}.amazonaws.com
          - Sid: LaunchWith
            Effect: Allow
            Action: [ec2:CreateFleet, ec2:RunInstances]
            Resource:
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}::image/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}::snapshot/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:capacity-reservation/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:key-pair/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:launch-template/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:network-interface/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:placement-group/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:security-group/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:spot-instances-request/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:subnet/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:volume/*
          - Sid: LaunchOwn
            Effect: Allow
            Action: [ec2:CreateFleet, ec2:RunInstances]
            Resource:
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:fleet/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:instance/*
            Condition:
              StringEquals:
                aws:RequestTag/tenon.sh/stack: !Ref AWS::StackName
          - Sid: CreateOwnTemplates
            Effect: Allow
            Action: ec2:CreateLaunchTemplate
            Resource: !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:launch-template/*
            Condition:
              StringEquals:
                aws:RequestTag/tenon.sh/stack: !Ref AWS::StackName
          - Sid: TagAtCreation
            Effect: Allow
            Action: ec2:CreateTags
            Resource:
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:fleet/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:instance/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:launch-template/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:network-interface/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:spot-instances-request/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:volume/*
            Condition:
              StringEquals:
                ec2:CreateAction: [CreateFleet, RunInstances, CreateLaunchTemplate]
          - Sid: NameOwn
            Effect: Allow
            Action: ec2:CreateTags
            Resource: !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:instance/*
            Condition:
              StringEquals:
                aws:ResourceTag/tenon.sh/stack: !Ref AWS::StackName
              ForAllValues:StringEquals:
                aws:TagKeys: [Name]
          - Sid: RemoveOwn
            Effect: Allow
            Action: [ec2:TerminateInstances, ec2:DeleteLaunchTemplate]
            Resource:
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:instance/*
              - !Sub arn:${AWS::Partition}:ec2:${AWS::Region}:*:launch-template/*
            Condition:
              StringEquals:
                aws:ResourceTag/tenon.sh/stack: !Ref AWS::StackName
          # EC2 uses the caller's permissions for a volume's customer key, even the account's default one.
          - Sid: EncryptVolumes
            Effect: Allow
            Action: [kms:Decrypt, kms:DescribeKey, kms:Encrypt, kms:GenerateDataKey*, kms:ReEncrypt*]
            Resource: "*"
            Condition:
              StringEquals:
                kms:ViaService: !Sub ec2.${AWS::Region}.amazonaws.com
          - Sid: AttachEncryptedVolumes
            Effect: Allow
            Action: kms:CreateGrant
            Resource: "*"
            Condition:
              StringEquals:
                kms:ViaService: !Sub ec2.${AWS::Region}.amazonaws.com
              Bool:
                kms:GrantIsForAWSResource: "true"
          - Sid: FirstSpotLaunch
            Effect: Allow
            Action: iam:CreateServiceLinkedRole
            Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/aws-service-role/spot.amazonaws.com/*
            Condition:
              StringEquals:
                iam:AWSServiceName: spot.amazonaws.com
          # The roles that per-cluster templates make. A grant each would fill the role at about forty clusters.
          - Sid: PassNodeRoles
            Effect: Allow
            Action: iam:PassRole
            Resource:
              - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/tenon-${AWS::Region}/${AWS::StackName}/*
              - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/tenon/${AWS::StackName}/*
            Condition:
              StringEquals:
                iam:PassedToService: [ec2.amazonaws.com, ec2.amazonaws.com.cn]
          - Sid: LookAtRoles
            Effect: Allow
            Action: [iam:GetInstanceProfile, iam:GetRole]
            Resource:
              - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:instance-profile/*
              - !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:role/*
          - Sid: ListProfiles
            Effect: Allow
            Action: iam:ListInstanceProfiles
            Resource: "*"
          - Sid: ManageOwnProfiles
            Effect: Allow
            Action:
              - iam:AddRoleToInstanceProfile
              - iam:CreateInstanceProfile
              - iam:DeleteInstanceProfile
              - iam:RemoveRoleFromInstanceProfile
              - iam:TagInstanceProfile
            Resource: !Sub arn:${AWS::Partition}:iam::${AWS::AccountId}:instance-profile/tenon/${AWS::StackName}/${AWS::Region}/*

  # Lambda makes network interfaces with the function's role. The function's own code is denied them.
  VpcPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: InVpc
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - ec2:AssignPrivateIpAddresses
              - ec2:CreateNetworkInterface
              - ec2:DeleteNetworkInterface
              - ec2:DescribeNetworkInterfaces
              - ec2:DescribeSubnets
              - ec2:UnassignPrivateIpAddresses
            Resource: "*"
          - Effect: Deny
            Action:
              - ec2:AssignPrivateIpAddresses
              - ec2:CreateNetworkInterface
              - ec2:DeleteNetworkInterface
              - ec2:UnassignPrivateIpAddresses
            Resource: "*"
            Condition:
              "Null":
                lambda:SourceFunctionArn: "false"

  CatalogRole:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: !If [HasBoundary, !Ref PermissionsBoundaryArn, !Ref AWS::NoValue]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: "sts:AssumeRole"}
      Policies:
        - PolicyName: catalog
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt CatalogLogs.Arn
              - Effect: Allow
                Action:
                  - ec2:DescribeInstanceTypeOfferings
                  - ec2:DescribeInstanceTypes
                  - ec2:DescribeSpotPriceHistory
                  - pricing:GetProducts
                Resource: "*"
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem]
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike:
                    dynamodb:LeadingKeys: [catalog]

  ReadOnlyPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Reads Tenon's audit trail, claims and status
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:BatchGetItem, dynamodb:Query]
            Resource: !GetAtt Table.Arn
            Condition:
              ForAllValues:StringLike:
                dynamodb:LeadingKeys: ["audit#*", "state#*", catalog]
          - Effect: Allow
            Action: dynamodb:Query
            Resource: !Sub ${Table.Arn}/index/byInstance
          - Effect: Allow
            Action: cloudformation:DescribeStacks
            Resource: !Ref AWS::StackId
          - Effect: Allow
            Action: eks:DescribeCluster
            Resource: !Sub arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:cluster/*
          - Effect: Allow
            Action: [ssm:GetParameter, ssm:GetParametersByPath]
            Resource:
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/tenon/clusters
              - !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/tenon/clusters/*

  # Each cluster's own alarms are in its per-cluster template.
  WorkDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A request for a pass could not be read, or crashed the reconciler five times. See the reconciler's log.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt WorkDeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: ignore
      AlarmActions: !If [HasTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  EventDeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A notice or a wake-up could not be read, or failed five times. See the router's log.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt EventDeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: ignore
      AlarmActions: !If [HasTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  Overview:
    Type: AWS::CloudWatch::Dashboard
    Condition: HasDashboard
    Properties:
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Nodes", "region": "${AWS::Region}", "metrics": [[
            {"id": "e", "expression": "SEARCH('{Tenon,Stack,Cluster} Stack=\"${AWS::StackName}\" MetricName=\"Nodes\"', 'Maximum', 60)"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "USD an hour", "region": "${AWS::Region}", "metrics": [[
            {"id": "e", "expression": "SEARCH('{Tenon,Stack,Cluster} Stack=\"${AWS::StackName}\" MetricName=\"HourlyCost\"', 'Maximum', 60)"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Longest wait for a node (s)", "region": "${AWS::Region}", "metrics": [[
            {"id": "e", "expression": "SEARCH('{Tenon,Stack,Cluster} Stack=\"${AWS::StackName}\" MetricName=\"LongestWait\"', 'Maximum', 60)"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {"title": "Failed passes", "region": "${AWS::Region}", "metrics": [[
            {"id": "e", "expression": "SEARCH('{Tenon,Stack,Cluster} Stack=\"${AWS::StackName}\" MetricName=\"PassFailed\"', 'Sum', 60)"}]]}},
          {"type": "log", "width": 16, "height": 6, "properties": {"title": "Decisions", "region": "${AWS::Region}", "view": "table",
            "query": "SOURCE '${ReconcilerLogs}' | SOURCE '${RouterLogs}' | filter ispresent(kind) | fields cluster, kind, message | sort @timestamp desc | limit 100"}}
        ]}

Outputs:
  TableName:
    Value: !Ref Table
  WorkQueueUrl:
    Value: !Ref WorkQueue
  EventQueueUrl:
    Value: !Ref EventQueue
  WorkDeadLettersUrl:
    Value: !Ref WorkDeadLetters
  EventDeadLettersUrl:
    Value: !Ref EventDeadLetters
  WebhookUrl:
    Description: A cluster calls this followed by /CLUSTER/SECRET.
    Value: !Sub https://${WebhookApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/hint
  PrometheusUrl:
    Condition: HasPrometheus
    Description: Prometheus scrapes this followed by /CLUSTER.
    Value: !Sub https://${PrometheusApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}/metrics
  AuditRetentionDays:
    Value: !Ref AuditRetentionDays
  AlarmTopicArn:
    Condition: HasTopic
    Value: !Ref AlarmTopicArn
  ReconcilerRoleName:
    Value: !Ref ReconcilerRole
    Export:
      Name: !Sub ${AWS::StackName}-ReconcilerRoleName
  ReconcilerRoleArn:
    Value: !GetAtt ReconcilerRole.Arn
    Export:
      Name: !Sub ${AWS::StackName}-ReconcilerRoleArn
  RouterRoleArn:
    Value: !GetAtt RouterRole.Arn
    Export:
      Name: !Sub ${AWS::StackName}-RouterRoleArn
  ReadOnlyPolicyArn:
    Description: Attach this to people who may read the audit trail, claims and status.
    Value: !Ref ReadOnlyPolicy
    Export:
      Name: !Sub ${AWS::StackName}-ReadOnlyPolicyArn
