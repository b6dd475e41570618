variable "stack_name" {
  type    = string
  default = "tenon"
}

variable "code_bucket" {
  type        = string
  description = "An S3 bucket in the stack's region, for the functions' package."
}

variable "parameters" {
  type        = map(string)
  default     = {}
  description = "Parameters of template.yaml."
}

variable "clusters" {
  type        = map(map(string))
  default     = {}
  description = "By the name of each EKS cluster, the parameters of its per-cluster template."
}
