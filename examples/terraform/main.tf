# The AWS side of connecting one cluster to a stack that exists. For a new cluster, add the parameter RegionalRolePath = "true".
# Apply `tenon connect CLUSTER --print` to the cluster as well.
terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = ">= 5.0" }
  }
}

variable "cluster_name" {
  type = string
}

variable "tenon_stack" {
  type    = string
  default = "tenon"
}

resource "aws_cloudformation_stack" "tenon_cluster" {
  name          = "${var.tenon_stack}-cluster-${replace(var.cluster_name, "_", "-")}"
  template_body = file("${path.module}/../../infra/src/main/resources/sh/tenon/infra/stack/cluster.yaml")
  capabilities  = ["CAPABILITY_NAMED_IAM"]

  parameters = {
    ClusterName  = var.cluster_name
    TenonStack   = var.tenon_stack
    NodeRoleName = "${var.cluster_name}-node"
  }
}

# The node role is an ordinary role: attach whatever the nodes need.
resource "aws_iam_role_policy_attachment" "session_manager" {
  role       = aws_cloudformation_stack.tenon_cluster.outputs["NodeRoleName"]
  policy_arn = "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"
}

output "node_role_arn" {
  value = aws_cloudformation_stack.tenon_cluster.outputs["NodeRoleArn"]
}
