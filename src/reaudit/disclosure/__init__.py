"""What may be published: no amount or score of a few people, directly or by subtraction."""
