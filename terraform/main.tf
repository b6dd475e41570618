# The whole of Tenon: the stack, and the AWS side of each cluster. Both are the same CloudFormation templates that SAM and
# `tenon connect` deploy, so the command works with them unchanged.
terraform {
  required_providers {
    aws     = { source = "hashicorp/aws", version = ">= 5.0" }
    archive = { source = "hashicorp/archive", version = ">= 2.4" }
  }
}

locals {
  home = "${path.module}/.."
}

data "archive_file" "functions" {
  type        = "zip"
  source_dir  = "${local.home}/functions/target/function"
  output_path = "${path.root}/.terraform/tmp/${var.stack_name}-functions.zip"
}

# A new key for new code is what makes CloudFormation publish a version.
resource "aws_s3_object" "functions" {
  bucket = var.code_bucket
  key    = "${var.stack_name}/${data.archive_file.functions.output_sha256}.zip"
  source = data.archive_file.functions.output_path

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_cloudformation_stack" "tenon" {
  name         = var.stack_name
  capabilities = ["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"]
  parameters   = var.parameters

  template_body = replace(
    file("${local.home}/template.yaml"),
    "CodeUri: functions/target/function",
    "CodeUri: s3://${aws_s3_object.functions.bucket}/${aws_s3_object.functions.key}",
  )
}

resource "aws_cloudformation_stack" "cluster" {
  for_each = var.clusters

  name          = "${var.stack_name}-cluster-${replace(each.key, "_", "-")}"
  capabilities  = ["CAPABILITY_NAMED_IAM"]
  template_body = file("${local.home}/infra/src/main/resources/sh/tenon/infra/stack/cluster.yaml")

  parameters = merge(
    { RegionalRolePath = "true" },
    each.value,
    { ClusterName = each.key, TenonStack = aws_cloudformation_stack.tenon.name },
  )
}
