# yaml-language-server: $schema=../schemas/model.json
# molrecall tune --model smollm2-135m --suite forgetting --property boiling_point --epochs 1 --rows 240 --out checkpoints/smollm2-135m-boiling
folder: checkpoints/smollm2-135m-boiling
default: false
