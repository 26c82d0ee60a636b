# yaml-language-server: $schema=../schemas/model.json
# molrecall tune --model galactica-125m --suite forgetting --property boiling_point --epochs 1 --rows 240 --out checkpoints/galactica-125m-boiling
folder: checkpoints/galactica-125m-boiling
default: false
