output "stack" {
  description = "The outputs of template.yaml."
  value       = aws_cloudformation_stack.tenon.outputs
}

output "clusters" {
  description = "By cluster, the outputs of its per-cluster template."
  value       = { for name, stack in aws_cloudformation_stack.cluster : name => stack.outputs }
}
