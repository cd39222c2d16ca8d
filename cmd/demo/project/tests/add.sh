expect 5 add 2 3
